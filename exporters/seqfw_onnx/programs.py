"""Module → ONNX graph, by PyTorch's own exporter. All that depends on PyTorch's version is here, and in `layouts`.

`torch.onnx.export` runs a model three times on symbolic sizes: to trace it, to decompose it and to promote its types.
Those runs are most of an export's time, so its steps are called one by one, and most models are run once.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest import mock

import onnx_ir as ir
import torch
import torch._dynamo.config
import torch.fx.config
from onnxscript import TracedOnnxFunction
from torch import fx, nn
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental import _config as shapes_config
from torch.fx.experimental import proxy_tensor
from torch.onnx._internal.exporter import _core, _fx_passes, _registration
from torch.onnx._internal.fx.passes import type_promotion

from seqfw.control import Tensors
from seqfw_onnx.building import OPSET
from seqfw_onnx.layouts import remembering_layouts
from seqfw_onnx.translations import TRANSLATIONS

aten = torch.ops.aten

_OTHER_NAMES: dict[Any, Any] = {
    aten.__and__.Tensor: aten.bitwise_and.Tensor,
    aten.__or__.Tensor: aten.bitwise_or.Tensor,
    aten.detach_.default: aten.detach.default,
    aten.item.default: aten._local_scalar_dense.default,
}
"""Operators that ONNX has a translation for under another name."""

_CASTS = (aten.to.dtype, aten.to.device, aten.to.dtype_layout)
_TESTED_VIEWS = (aten.reshape.default, aten.flatten.using_ints, aten.unflatten.int, aten.contiguous.default)
_ASSERTIONS = (aten._assert_scalar.default, aten._assert_tensor_metadata.default)


def convert(module: nn.Module, inputs: Tensors, free: list[list[int]]) -> ir.Model:
    """`module` takes the inputs as one tuple. `free` lists, for each, the axes whose size may vary."""
    shapes: Any = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free)
    with _hurried():
        with remembering_layouts():
            program = torch.export.export(module, (inputs,), dynamic_shapes=(shapes,), strict=False)
        with shapes_config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
            if any(map(_needs_decomposing, program.graph.nodes)):
                program = _fx_passes.decompose_with_registry(program, _translations())
            _simplify(program.graph)
            _promote_types(program.graph_module)
        return _core._exported_program_to_onnx_program(program, registry=_translations()).model


@cache
def _translations() -> _registration.ONNXRegistry:
    with mock.patch.object(TracedOnnxFunction, "function_ir", mock.Mock()):  # or each one's source is parsed, unused
        registry = _registration.ONNXRegistry.from_torchlib(OPSET)
    for operator, translation in TRANSLATIONS.items():
        registry.register_op(operator, translation)
    return registry


def _simplify(graph: fx.Graph) -> None:
    """Drops assertions and what nothing uses, and calls each operator by the name that has a translation."""
    for node in list(graph.nodes):
        if node.target in _ASSERTIONS:
            graph.erase_node(node)
        elif node.target in _CASTS:
            node.target, node.args = aten._to_copy.default, node.args[:1]
            node.kwargs = {"dtype": node.meta["val"].dtype}
        else:
            node.target = _OTHER_NAMES.get(node.target, node.target)
    graph.eliminate_dead_code()


def _needs_decomposing(node: fx.Node) -> bool:
    """Whether it has no translation, or one that `torch.onnx.export` never uses and that nobody may have tried."""
    operator = _OTHER_NAMES.get(node.target, node.target)
    if not isinstance(operator, torch._ops.OpOverload):
        return isinstance(operator, torch._ops.HigherOrderOperator)
    if operator in (*_CASTS, *_ASSERTIONS, *_TESTED_VIEWS) or operator in TRANSLATIONS:
        return False
    is_composite_view = operator.is_view and operator._can_decompose()
    return is_composite_view or operator._schema.is_mutable or not _translations().is_registered(operator)


class _TypePromoter(type_promotion._TypePromotionInterpreter):
    """Reads each node's result from the trace, and so runs only the nodes that get a cast."""

    def run_node(self, n: fx.Node) -> Any:
        if rule := type_promotion.get_type_promotion_rule(n, self.type_promotion_table):
            self._maybe_promote_node(n, rule)
        return n.meta.get("val")


def _promote_types(program: fx.GraphModule) -> None:
    """ONNX's operators take inputs of one type, so PyTorch's implicit casts are written out."""
    fake_mode = torch._guards.detect_fake_mode([node.meta.get("val") for node in program.graph.nodes])
    assert fake_mode is not None
    with fake_mode, enable_python_dispatcher():
        for module in program.modules():
            assert isinstance(module, fx.GraphModule)
            _TypePromoter(module, type_promotion.TypePromotionTable()).run()


@contextmanager
def _hurried() -> Iterator[None]:
    """Tracing makes millions of objects that live until it ends. For each operator it also notes a stack, works out
    a memory layout and fills a cache. With symbolic sizes, the cache costs more than it saves."""
    collecting = gc.isenabled()
    gc.disable()
    config: Any = torch.fx.config
    silent = getattr(config, "do_not_emit_stack_traces", False)  # 2.11 lacks it
    config.do_not_emit_stack_traces = True
    try:
        with (
            torch._dynamo.config.patch(fake_tensor_cache_enabled=False),
            mock.patch.object(proxy_tensor, "_extract_tensor_metadata", lambda tensor: None),
        ):
            yield
    finally:
        config.do_not_emit_stack_traces = silent
        if collecting:
            gc.enable()
