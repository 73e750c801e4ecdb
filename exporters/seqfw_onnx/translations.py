"""PyTorch operators whose stock translation is wrong for onnxruntime, or takes many nodes."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from onnxscript import opset18
from onnxscript.function_libs.torch_lib.ops import core, nn

aten = torch.ops.aten
op: Any = opset18


def _where(condition: Any, self: Any, other: Any) -> Any:
    if self.dtype == ir.DataType.BOOL:  # onnxruntime has no Where for booleans
        return op.Or(op.And(condition, self), op.And(op.Not(condition), other))
    return op.Where(condition, self, other)


def _div(self: Any, other: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "trunc" and self.dtype.is_integer():  # the stock form goes through float32
        return op.Div(self, other)
    return core.aten_div_mode(self, other, rounding_mode)


def _gather(self: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    return op.GatherElements(self, index, axis=dim)


def _chunk(self: Any, chunks: int, dim: int = 0) -> Any:
    if isinstance(size := self.shape[dim], int):  # PyTorch may give fewer chunks than were asked for
        chunks = len(torch.empty(size).chunk(chunks))
    if chunks == 1:  # the stock form gives a tensor, where a list is needed
        return [op.Identity(self)]
    return core.aten_chunk(self, chunks, dim)


def _gelu(self: Any, approximate: str = "none") -> Any:
    if approximate != "none":
        return nn.aten_gelu(self, approximate)
    # In this order onnxruntime fuses the five nodes into one, and with the bias before them.
    root, one, half = (ir.tensor(value, dtype=self.dtype) for value in (2**0.5, 1.0, 0.5))
    return op.Mul(op.Mul(self, op.Add(op.Erf(op.Div(self, root)), one)), half)


def _sort(self: Any, dim: int = -1, descending: bool = False) -> Any:
    axis = dim % len(self.shape)
    return op.TopK(self, op.Shape(self, start=axis, end=axis + 1), axis=axis, largest=descending)


def _argsort(self: Any, dim: int = -1, descending: bool = False) -> Any:
    return _sort(self, dim, descending)[1]


def _reshape_as(self: Any, other: Any) -> Any:
    return op.Reshape(self, op.Shape(other), allowzero=1)


def _expand_as(self: Any, other: Any) -> Any:
    return op.Expand(self, op.Shape(other))


def _transposed(self: Any) -> Any:
    *batch, rows, columns = range(len(self.shape))
    return op.Transpose(self, perm=[*batch, columns, rows])


def _reversed_axes(self: Any) -> Any:
    return op.Transpose(self, perm=list(reversed(range(len(self.shape)))))


TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    aten.where.self: _where,
    aten.div.Tensor_mode: _div,
    aten.gather.default: _gather,
    aten.chunk.default: _chunk,
    aten.sort.default: _sort,
    aten.argsort.default: _argsort,
    aten.reshape_as.default: _reshape_as,
    aten.expand_as.default: _expand_as,
    aten.mT.default: _transposed,
    aten.numpy_T.default: _reversed_axes,
    aten.gelu.default: _gelu,
}
