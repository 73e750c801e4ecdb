"""Traces a module into one self-contained ONNX graph."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator

import onnx_ir as ir
import torch
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.exporting import recording
from seqfw_onnx import optimization, stitching
from seqfw_onnx.cuda_kernels import use_cuda_kernels
from seqfw_onnx.markers import Markers
from seqfw_onnx.pages import store_pages_once
from seqfw_onnx.programs import convert

IR_VERSION = 8


class _Call(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Tensors]) -> None:
        super().__init__()
        self.owner = owner
        self.function = function

    def forward(self, inputs: Tensors) -> Tensors:
        return self.function(*inputs)


def trace(
    owner: nn.Module,
    function: Callable[..., Tensors],
    inputs: Tensors,
    free: list[list[int]],
    fused: bool = False,
    int8: bool = False,
) -> ir.Model:
    """`function` uses the weights of `owner`. `free` lists, for each input, the axes whose size may vary.

    With `fused`, attention becomes a node that onnxruntime alone has. With `int8`, it is to be quantised.
    """
    markers = Markers(fuses_attention=fused, takes_single_rows=fused and int8)
    with recording(markers), quiet(), torch.no_grad():
        model = convert(_Call(owner, function).eval(), tuple(map(Tensor.clone, inputs)), free)
        stitching.resolve_leaves(model.graph, markers.marks)
        optimization.optimize(model)
        stitching.cut_bodies(model.graph, markers.marks)
        use_cuda_kernels(model)
        store_pages_once(model)
    model.ir_version = IR_VERSION
    model.metadata_props.clear()
    return model


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """The libraries report their own deprecations, and print whole graphs when they fail."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
