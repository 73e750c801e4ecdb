"""PyTorch operators whose stock translation is wrong for onnxruntime, or takes many nodes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from onnxscript import opset18
from onnxscript.function_libs.torch_lib.ops import core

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


def _rsub(self: Any, other: Any, alpha: float = 1) -> Any:
    dtype = other.dtype if isinstance(other, ir.Value) else None
    is_float = dtype.is_floating_point() if dtype else isinstance(other, float)
    if is_float and not self.dtype.is_floating_point():
        self = op.Cast(self, to=ir.DataType.FLOAT)
    return op.Sub(op.CastLike(other, self), self if alpha == 1 else op.Mul(self, alpha))


def _gather(self: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    return op.GatherElements(self, index, axis=dim)


def _take(self: Any, index: Any) -> Any:
    gather = op.GatherElements if len(index.shape) == 1 else op.Gather  # the first is ten times as fast for an item
    return gather(_flat(self), index)


def _masked_select(self: Any, mask: Any) -> Any:
    if [size == 1 for size in self.shape] == [size == 1 for size in mask.shape]:  # neither is broadcast
        return op.Compress(self, _flat(mask))
    return op.Compress(_expand_as(self, mask), op.Reshape(_expand_as(mask, self), [-1]))


def _flat(self: Any) -> Any:
    return self if len(self.shape) == 1 else op.Reshape(self, [-1])


def _index_select(self: Any, dim: int, index: Any) -> Any:
    if len(self.shape) > 0 and len(index.shape) == 1:  # the stock form reshapes the index first
        return op.Gather(self, index, axis=dim)
    return core.aten_index_select(self, dim, index)


def _item(self: Any) -> Any:
    if len(self.shape) == 0 and self.dtype == ir.DataType.INT64:
        return op.Identity(self)
    return core.aten__local_scalar_dense(self)


def _chunk(self: Any, chunks: int, dim: int = 0) -> Any:
    if isinstance(size := self.shape[dim], int):  # PyTorch may give fewer chunks than were asked for
        chunks = len(torch.empty(size).chunk(chunks))
    if chunks == 1:  # the stock form gives a tensor, where a list is needed
        return [op.Identity(self)]
    return core.aten_chunk(self, chunks, dim)


def _squeeze(self: Any, dim: int | list[int]) -> Any:
    named = [dim] if isinstance(dim, int) else dim
    axes = [axis for axis in named if self.shape and self.shape[axis] == 1]  # PyTorch leaves others, which ONNX refuses
    return op.Squeeze(self, axes) if axes else op.Identity(self)


def _narrow(self: Any, dim: int, start: Any, length: Any) -> Any:
    if isinstance(start, int) and start < 0:  # the stock form gives nothing where the last item is wanted
        self, start = op.Slice(self, [start], [2**63 - 1], [dim]), 0
    return core.aten_narrow(self, dim, start, length)


def _number(value: float, like: Any) -> Any:
    return ir.tensor(float(value), dtype=like.dtype)


def _gelu(self: Any, approximate: str = "none") -> Any:
    """In this order onnxruntime fuses the nodes into one, and with the bias before them."""
    one, half = _number(1, self), _number(0.5, self)
    if approximate == "none":
        gate = op.Add(op.Erf(op.Div(self, _number(2**0.5, self))), one)
        return op.Mul(op.Mul(self, gate), half)
    cubic = op.Add(self, op.Mul(op.Pow(self, _number(3, self)), _number(0.044715, self)))
    gate = op.Add(op.Tanh(op.Mul(cubic, _number((2 / math.pi) ** 0.5, self))), one)
    return op.Mul(op.Mul(self, half), gate)


def _rms_norm(input: Any, normalized_shape: list[int], weight: Any = None, eps: float | None = None) -> Any:
    """onnxruntime fuses these nodes too. It does not know the stock form, which multiplies by a reciprocal."""
    if eps is None:
        eps = np.finfo(input.dtype.numpy()).eps
    mean = op.ReduceMean(op.Pow(input, _number(2, input)), list(range(-len(normalized_shape), 0)))
    normed = op.Div(input, op.Sqrt(op.Add(mean, _number(eps, input))))
    return normed if weight is None else op.Mul(normed, weight)


def _cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    first, second = op.Expand(x1, op.Shape(x2)), op.Expand(x2, op.Shape(x1))
    units = [op.Div(x, op.Clip(op.ReduceL2(x, [dim]), _number(eps, x1))) for x in (first, second)]
    return op.ReduceSum(op.Mul(*units), [dim], keepdims=0)


def _sort(self: Any, dim: int = -1, descending: bool = False) -> Any:
    axis = dim % len(self.shape)
    return op.TopK(self, op.Shape(self, start=axis, end=axis + 1), axis=axis, largest=descending)


def _argsort(self: Any, dim: int = -1, descending: bool = False) -> Any:
    return _sort(self, dim, descending)[1]


def _reshape_as(self: Any, other: Any) -> Any:
    if len(self.shape) == len(other.shape) == 1:
        return op.Identity(self)
    return op.Reshape(self, op.Shape(other), allowzero=1)


def _nonzero(self: Any) -> Any:
    places = op.NonZero(self)
    return op.Reshape(places, [-1, 1]) if len(self.shape) == 1 else op.Transpose(places, perm=[1, 0])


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
    aten.rsub.Scalar: _rsub,
    aten.gather.default: _gather,
    aten.take.default: _take,
    aten.masked_select.default: _masked_select,
    aten.index_select.default: _index_select,
    aten._local_scalar_dense.default: _item,
    aten.chunk.default: _chunk,
    aten.narrow.default: _narrow,
    aten.squeeze.dim: _squeeze,
    aten.squeeze.dims: _squeeze,
    aten.sort.default: _sort,
    aten.argsort.default: _argsort,
    aten.reshape_as.default: _reshape_as,
    aten.nonzero.default: _nonzero,
    aten.expand_as.default: _expand_as,
    aten.mT.default: _transposed,
    aten.numpy_T.default: _reversed_axes,
    aten.cosine_similarity.default: _cosine_similarity,
    aten.gelu.default: _gelu,
    aten.rms_norm.default: _rms_norm,
}
