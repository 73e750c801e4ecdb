"""The tensors of the Open Inference Protocol, as JSON and in its binary extension."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqfw.data.ragged import Array

_DTYPES = {"BYTES": "O", "BOOL": "?", "INT32": "<i4", "INT64": "<i8", "FP32": "<f4", "FP64": "<f8"}
_OF_ONNX = {"string": "BYTES", "bool": "BOOL", "int32": "INT32", "int64": "INT64", "float": "FP32", "double": "FP64"}
_OF_JSON: dict[str, set[type]] = {"O": {str}, "b": {bool}, "i": {int}, "f": {int, float, type(None)}}
"""By numpy's kind. A null is a missing value of a series."""


def described(item: Any) -> dict[str, Any]:
    """The metadata of an onnxruntime session's input or output."""
    datatype = _OF_ONNX.get(item.type.removeprefix("tensor(")[:-1], item.type)
    shape = [size if isinstance(size, int) else -1 for size in item.shape]
    return {"name": item.name, "datatype": datatype, "shape": shape}


def datatype_of(array: Array) -> str:
    return next(name for name, dtype in _DTYPES.items() if array.dtype == dtype)


def from_json(data: list[Any], datatype: str, shape: list[int]) -> Array:
    values, dtype = np.array(data, object).reshape(shape), np.dtype(_DTYPES[datatype])
    if not set(map(type, values.flat)) <= _OF_JSON[dtype.kind]:  # numpy would cut 2.5 to 2
        raise ValueError("a value is of another type")
    return values.astype(dtype)


def from_bytes(content: bytes, datatype: str, shape: list[int]) -> Array:
    if datatype != "BYTES":
        return np.frombuffer(content, _DTYPES[datatype]).reshape(shape)
    texts, place = [], 0
    for _ in range(math.prod(shape)):
        [size] = struct.unpack_from("<I", content, place)
        texts.append(struct.unpack_from(f"{size}s", content, place + 4)[0].decode())
        place += 4 + size
    if place != len(content):
        raise ValueError("there are more texts than the shape says")
    return np.array(texts, object).reshape(shape)


def to_bytes(array: Array) -> bytes:
    if array.dtype != object:
        return array.tobytes()
    return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, array.flat))


def stacked(rows: Sequence[Array]) -> Array:
    """One batch, padded with zeros or empty strings."""
    sizes = map(max, zip(*(row.shape for row in rows), strict=True))
    batch = np.full((len(rows), *sizes), "" if rows[0].dtype == object else 0, rows[0].dtype)
    for index, row in enumerate(rows):
        if row.size:
            corner: tuple[Any, ...] = (index, *map(slice, row.shape), ...)
            batch[corner] = row
    return batch


def top_classes(scores: Array, count: int, labels: Sequence[str]) -> Array:
    """[batch, count] Triton's classification extension: `value:index`, and `:label` if there are labels."""
    order = np.argsort(-scores.astype(float), axis=1, kind="stable")[:, :count]
    names = [f"{index}:{label}" for index, label in enumerate(labels)] or range(scores.shape[1])
    texts = [[f"{row[index]!s}:{names[index]}" for index in best] for row, best in zip(scores, order, strict=True)]
    return np.array(texts, object).reshape(order.shape)
