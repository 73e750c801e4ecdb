"""Traces a module into one self-contained ONNX graph."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.exporting import recording
from seqfw_onnx import optimization, stitching
from seqfw_onnx.building import OPSET
from seqfw_onnx.markers import Markers
from seqfw_onnx.translations import TRANSLATIONS

IR_VERSION = 8


class _Call(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Tensors]) -> None:
        super().__init__()
        self.owner = owner
        self.function = function

    def forward(self, inputs: Tensors) -> Tensors:
        return self.function(*inputs)


def trace(owner: nn.Module, function: Callable[..., Tensors], inputs: Tensors, free: list[list[int]]) -> ir.Model:
    """`function` uses the weights of `owner`. `free` lists, for each input, the axes whose size may vary."""
    markers = Markers()
    shapes: Any = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free)
    with recording(markers), quiet(), torch.no_grad():
        distinct = tuple(map(Tensor.clone, inputs))
        call = _Call(owner, function).eval()
        program = torch.export.export(call, (distinct,), dynamic_shapes=(shapes,), strict=False)
        exported = torch.onnx.export(
            program,
            opset_version=OPSET,
            custom_translation_table=TRANSLATIONS,
            optimize=False,
            verbose=False,
        )
        assert exported is not None
        model = exported.model
        stitching.resolve_leaves(model.graph, markers.marks)
        optimization.optimize(model)
        stitching.cut_bodies(model.graph, markers.marks)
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
