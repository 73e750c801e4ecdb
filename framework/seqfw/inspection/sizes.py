"""Where the bytes of a file or of a run go. The parts add up to the whole."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, TensorProto

EMBEDDINGS, WEIGHTS = "embeddings", "other weights"
TABLES, STRINGS, ALPHABET = "vocabulary and Unicode tables", "output strings", "alphabet"

_SMALLEST_TABLE = 128
"""A constant of fewer bytes is a shape or a scalar, and counts as a part of the graph."""
_WEIGHT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT8)


def file_sizes(path: Path, model: ModelProto) -> dict[str, int]:
    """A file keeps no names of components, so each constant is known by its type and by what reads it."""
    nodes = list(_nodes(model.graph))
    constants = {tensor.name: tensor.data_type for tensor in model.graph.initializer}
    readers = defaultdict(list)
    for node in nodes:
        for name in node.input:
            readers[name].append(node)
        if node.input and all(name in constants for name in node.input):  # it unpacks a constant
            casts = (attribute.i for attribute in node.attribute if attribute.name == "to")
            constants |= dict.fromkeys(node.output, next(casts, constants[node.input[0]]))

    def part(name: str) -> str:
        while (reader := next(iter(readers[name]), None)) and reader.output[0] in constants:
            name = reader.output[0]
        operator = reader.op_type if reader else ""
        if constants[name] == TensorProto.STRING:
            return STRINGS
        if constants[name] in _WEIGHT_TYPES or "MatMul" in operator:
            return EMBEDDINGS if operator.startswith("Gather") else WEIGHTS
        return TABLES

    sizes: Counter[str] = Counter()
    for tensor in model.graph.initializer:
        if (size := tensor.ByteSize()) >= _SMALLEST_TABLE:
            sizes[part(tensor.name)] += size
    sizes[ALPHABET] = sum(node.ByteSize() for node in nodes if node.op_type == "LabelEncoder")
    sizes["metadata"] = sum(entry.ByteSize() for entry in model.metadata_props)
    sizes["graph"] = path.stat().st_size - sizes.total()
    return dict((+sizes).most_common())


def _nodes(graph: GraphProto) -> Iterator[NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def run_sizes(folder: Path, weights: dict[str, Any], fitted: dict[str, Any], places: dict[str, str]) -> dict[str, int]:
    """What each component has learnt or counted, and the rest of the folder.

    `places` has the place in the spec of each module that is a component, by the start of its weights' names.
    """
    sizes: Counter[str] = Counter()
    for name, tensor in weights.items():
        owner = max((start for start in places if name.startswith(start)), key=len)
        sizes[f"{places[owner].partition('.')[0]} weights"] += _bytes(tensor)
    for name, value in fitted.items():
        sizes[f"{name.partition('.')[0].partition('/')[0]} tables"] += _bytes(value)
    whole = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    sizes["spec, logs, checkpoint and data"] = whole - sizes.total()
    return dict((+sizes).most_common())


def _bytes(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_bytes, value.values()))
    return int(value.nbytes) if hasattr(value, "nbytes") else len(json.dumps(value))
