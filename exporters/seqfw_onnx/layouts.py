"""Works out an operator's result once for all inputs of the same layouts, so that a repeated layer is traced quickly.

A trace spends most of its time on the symbolic sizes and strides of results. PyTorch's own cache of those costs more
than it saves.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, in_kernel_invocation_manager
from torch.utils._mode_utils import no_dispatch

from seqfw_onnx.markers import DOMAIN

aten = torch.ops.aten


class _Unlike(Exception):
    """An argument of which more than the layout may count."""


@contextmanager
def remembering_layouts() -> Iterator[None]:
    work_out = FakeTensorMode.dispatch
    known: dict[Hashable, Any] = {}

    def dispatch(mode: FakeTensorMode, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.namespace == "onnx_symbolic" and kwargs.get("domain") == DOMAIN:
            known.clear()  # a size remembers the tensor that it came from, and must not leave a loop's body
        if operator.namespace != "aten" or not operator._schema.returns or operator._schema.is_mutable:
            return work_out(mode, operator, types, args, kwargs)
        try:
            key = mode, operator, _layout(args), _layout(list(kwargs.items()))
        except _Unlike:
            return work_out(mode, operator, types, args, kwargs)
        if key in known:
            return _copy(mode, known[key])
        if (like := _shaped_as(operator, args, kwargs)) is not None:
            with no_dispatch():
                dtype = operator(*map(_one, args), **kwargs).dtype
            return dispatch(mode, aten.empty_like.default, types, (like,), {"dtype": dtype})
        assert mode.shape_env
        symbols = len(mode.shape_env.var_to_range)
        result = work_out(mode, operator, types, args, kwargs)
        parts: Any = result if type(result) in (tuple, list) else [result]
        depends_on_data = len(mode.shape_env.var_to_range) > symbols or torch.Tag.dynamic_output_shape in operator.tags
        if not depends_on_data and all(isinstance(part, FakeTensor) and part.constant is None for part in parts):
            known[key] = _copy(mode, result)
        return result

    with mock.patch.object(FakeTensorMode, "dispatch", dispatch):
        yield


def _shaped_as(operator: Any, args: Any, kwargs: Any) -> FakeTensor | None:
    """The input whose shape the result has, if that is plain. PyTorch would work it out through many operators."""
    tensors = [item for item in args if isinstance(item, FakeTensor) and item.dim()]
    keeps_shape = operator is aten.cumsum.default or torch.Tag.pointwise in operator.tags
    is_plain = keeps_shape and [str(result.type) for result in operator._schema.returns] == ["Tensor"]
    is_plain &= kwargs.keys() <= {"alpha", "approximate", "dtype", "rounding_mode"}
    return tensors[0] if is_plain and len({_layout((*x.shape, *x.stride())) for x in tensors}) == 1 else None


def _one(argument: Any) -> Any:
    """A real stand-in, which gives a result of the same type."""
    if isinstance(argument, FakeTensor):
        return torch.ones([1] * argument.dim(), dtype=argument.dtype)
    return 1 if isinstance(argument, torch.SymInt) else argument


def _layout(argument: Any) -> Any:
    match argument:
        case FakeTensor() if argument.constant is None:
            return argument.dtype, argument.fake_device, _layout((*argument.shape, *argument.stride()))
        case torch.SymInt():
            return argument.node.expr
        case list() | tuple():
            return tuple(map(_layout, argument))
        case None | int() | float() | str() | torch.dtype() | torch.device() | torch.layout() | torch.memory_format():
            return type(argument), argument  # as 1, 1.0 and True are equal
    raise _Unlike


def _copy(mode: FakeTensorMode, result: Any) -> Any:
    """The tracer tells tensors apart by their identity."""
    if not isinstance(result, FakeTensor):
        return type(result)(_copy(mode, part) for part in result)
    device = result.fake_device
    with in_kernel_invocation_manager(mode):
        return FakeTensor(mode, result, device, requires_grad=False)
