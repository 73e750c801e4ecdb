"""Adds nodes to a graph."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

OPSET = 18
ORT = "com.microsoft"
"""The domain of onnxruntime's own operators."""


class Builder:
    """Appends to `graph`. Call `graph.sort()` once the nodes are wired in. A body's constants go to `home`."""

    def __init__(self, graph: ir.Graph, home: ir.Graph | None = None) -> None:
        self.graph, self.home = graph, graph if home is None else home

    def node(self, kind: str, *inputs: Any, outputs: int = 1, domain: str = "", **attributes: Any) -> ir.Node:
        """An input that is not a value, or None, becomes a constant."""
        values = [item if item is None or isinstance(item, ir.Value) else self.constant(item) for item in inputs]
        node = ir.node(kind, values, attributes, domain=domain, num_outputs=outputs)
        self.graph.append(node)
        return node

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> ir.Value:
        return self.node(kind, *inputs, **attributes).outputs[0]

    def constant(self, content: NDArray[Any] | list[int] | int) -> ir.Value:
        array = np.asarray(content)
        number = len(self.home.initializers)
        while (name := f"constant_{number}") in self.home.initializers:
            number += 1
        tensor: ir.TensorProtocol
        if array.dtype == object:
            tensor = ir.StringTensor([text.encode() for text in array], shape=ir.Shape(array.shape), name=name)
        else:
            tensor = ir.tensor(array, name=name)
        value = ir.Value(name=name, type=ir.TensorType(tensor.dtype), shape=tensor.shape, const_value=tensor)  # type: ignore[arg-type]
        self.home.register_initializer(value)
        return value


def like(value: ir.Value, name: str | None = None) -> ir.Value:
    return ir.Value(name=name, type=value.type, shape=value.shape)


def made_by(value: ir.Value | None) -> str | None:
    return node.op_type if value and (node := value.producer()) else None


def replace(old: ir.Value, new: ir.Value) -> None:
    new.type, new.shape = old.type, old.shape
    old.replace_all_uses_with(new, replace_graph_outputs=True)
