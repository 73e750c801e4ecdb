"""Writes a model one large tensor at a time. Building its protobuf would take three more copies of the weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
import torch

_LARGE = 2**16
_GRAPH, _INITIALIZER, _RAW_DATA = 7, 5, 9  # their numbers in ModelProto, GraphProto and TensorProto
_PAGE = 4096


def weights_size(model: ir.Model) -> int:
    return sum(value.const_value.nbytes for value in model.graph.initializers.values() if value.const_value)


def save(model: ir.Model, path: Path) -> None:
    """In a protobuf, a field that holds a message or bytes is its number, its length, and then that content."""
    with _large_tensors_left_out(model, "weights") as large:
        proto = ir.to_proto(model)
    small = [tensor for tensor in proto.graph.initializer if not tensor.external_data]
    proto.graph.ClearField("initializer")
    proto.graph.initializer.extend(small)
    graph = proto.graph.SerializeToString()
    proto.ClearField("graph")
    openings = []
    for value, tensor in large.items():
        outline = onnx.TensorProto(name=value.name, data_type=tensor.dtype, dims=tensor.shape.numpy())
        opening = outline.SerializeToString() + _field(_RAW_DATA, tensor.nbytes)
        openings.append(_field(_INITIALIZER, len(opening) + tensor.nbytes) + opening)
    size = len(graph) + sum(map(len, openings)) + sum(tensor.nbytes for tensor in large.values())
    with path.open("wb") as file:
        file.write(proto.SerializeToString() + _field(_GRAPH, size) + graph)
        for opening, tensor in zip(openings, large.values(), strict=True):
            file.write(opening)
            file.write(_content(tensor))


def save_in_two(model: ir.Model, path: Path) -> None:
    """For a model that no protobuf holds. Its large tensors go into a second file, beside `path`."""
    weights = path.with_name("weights")
    with _large_tensors_left_out(model, weights.name) as large, weights.open("wb") as file:
        path.write_bytes(ir.to_proto(model).SerializeToString())
        for tensor in large.values():
            file.write(_content(tensor))
            file.write(bytes(-tensor.nbytes % _PAGE))


@contextmanager
def _large_tensors_left_out(model: ir.Model, location: str) -> Iterator[dict[ir.Value, ir.TensorProtocol]]:
    """Meanwhile the model says that they lie in the file `location`, in this order, each from a new page."""
    large, offset = {}, 0
    for name, value in model.graph.initializers.items():
        if (tensor := value.const_value) and tensor.dtype != ir.DataType.STRING and tensor.nbytes >= _LARGE:
            large[value] = tensor
            shape = ir.Shape(tensor.shape.numpy())
            value.const_value = ir.ExternalTensor(location, offset, tensor.nbytes, tensor.dtype, shape=shape, name=name)
            offset += tensor.nbytes + -tensor.nbytes % _PAGE
    try:
        yield large
    finally:
        for value, tensor in large.items():
            value.const_value = tensor


def _content(tensor: ir.TensorProtocol) -> memoryview:
    array = tensor.numpy()
    if not array.flags.c_contiguous and array.flags.writeable:  # PyTorch transposes several times as fast
        array = torch.from_numpy(array).contiguous().numpy()
    return np.ascontiguousarray(array).data


def _field(number: int, length: int) -> bytes:
    """A length is written seven bits to a byte, the lowest first. The eighth bit says that more follow."""
    opening = [number << 3 | 2]
    while length >= 128:
        opening.append(length & 127 | 128)
        length >>= 7
    return bytes([*opening, length])
