"""Module → ONNX graph, by PyTorch's own exporter. All that depends on PyTorch's version is here."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx_ir as ir
import torch
import torch.fx.config
from torch import nn

from seqfw.control import Tensors
from seqfw_onnx.building import OPSET
from seqfw_onnx.translations import TRANSLATIONS

aten = torch.ops.aten

_OTHER_NAMES = {
    aten.__and__.Tensor: aten.bitwise_and.Tensor,
    aten.__or__.Tensor: aten.bitwise_or.Tensor,
    aten.detach_.default: aten.detach.default,
    aten.item.default: aten._local_scalar_dense.default,
}
"""Operators that ONNX has a translation for under another name."""


def convert(module: nn.Module, inputs: Tensors, free: list[list[int]], quick: bool) -> ir.Model:
    """`module` takes the inputs as one tuple. `free` lists, for each, the axes whose size may vary.

    A `quick` conversion translates each operator as it is, which is wrong for a few uses of a few of them.
    """
    shapes: Any = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free)
    with _hurried():
        program = torch.export.export(module, (inputs,), dynamic_shapes=(shapes,), strict=False)
        return _translated(_undecomposed(program) if quick else program)


def _translated(program: torch.export.ExportedProgram) -> ir.Model:
    options: Any = {"custom_translation_table": TRANSLATIONS, "optimize": False, "verbose": False}
    exported = torch.onnx.export(program, opset_version=OPSET, **options)
    assert exported is not None
    return exported.model


def _undecomposed(program: Any) -> Any:
    """Decomposing traces the whole model again, which is a third of an export. Most models need none of it."""
    program.graph.eliminate_dead_code()
    for node in program.graph.nodes:
        if node.target in (aten.to.dtype, aten.to.device, aten.to.dtype_layout):
            node.target, node.args, node.kwargs = (
                aten._to_copy.default,
                node.args[:1],
                {"dtype": node.meta["val"].dtype},
            )
        node.target = _OTHER_NAMES.get(node.target, node.target)
    program.graph_module.recompile()
    decompose = program.run_decompositions

    def decompose_if_needed(table: Any) -> Any:
        return decompose(table) if any(node.target in table for node in program.graph.nodes) else program

    program.run_decompositions = decompose_if_needed
    return program


@contextmanager
def _hurried() -> Iterator[None]:
    """Tracing makes millions of objects that live until it ends, and notes a stack for each operator."""
    config: Any = torch.fx.config
    collecting, silent = gc.isenabled(), getattr(config, "do_not_emit_stack_traces", False)  # 2.11 lacks it
    gc.disable()
    config.do_not_emit_stack_traces = True
    try:
        yield
    finally:
        config.do_not_emit_stack_traces = silent
        if collecting:
            gc.enable()
