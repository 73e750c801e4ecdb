"""Stores a finished graph's weights in 8 bits, and multiplies by its matrices in integers."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes import common

from seqfw_onnx.building import Builder, replace
from seqfw_onnx.packing import pack_constants, rounded

_SMALLEST_MATRIX = 50_000
"""Below this many weights, the nodes that round a product's input cost more than they save."""

_WEIGHT_LEVELS = 64
"""Without VNNI, x86 adds two products in 16 bits. Larger weights would overflow there."""


def quantise(model: ir.Model) -> None:
    fused = "com.microsoft" in model.opset_imports
    for graph in list(model.graphs()):
        build = Builder(graph, model.graph)
        for node in list(graph):
            if (weights := _matrix(node)) is not None:
                replace(node.outputs[0], _product(build, node, weights, fused))
    model.graph.sort()
    common.RemoveUnusedNodesPass()(model)
    common.DeduplicateHashedInitializersPass()(model)
    pack_constants(model)


def _matrix(node: ir.Node) -> NDArray[Any] | None:
    """[inputs, outputs] The weights, if the node is a plain product with a large constant matrix."""
    plain = node.attributes.get_float("alpha", 1.0) == node.attributes.get_float("beta", 1.0) == 1
    if node.op_type not in ("MatMul", "Gemm") or not plain or node.attributes.get_int("transA"):
        return None
    value = node.inputs[1]
    turned = "transB" in node.attributes and node.attributes["transB"].as_int() == 1
    if value and (before := value.producer()) and before.op_type == "Transpose":  # a tied table
        value, turned = before.inputs[0], not turned
    tensor = value.const_value if value else None
    if tensor is None or tensor.dtype != ir.DataType.FLOAT or len(tensor.shape) != 2 or tensor.size < _SMALLEST_MATRIX:
        return None
    return tensor.numpy().T if turned else tensor.numpy()


def _product(build: Builder, node: ir.Node, weights: NDArray[Any], fused: bool) -> ir.Value:
    """Each row of the input has a scale of its own. One for the whole tensor would tie it to its batch mates."""
    x, _, *bias = node.inputs
    levels, scales = rounded(weights, (0,), _WEIGHT_LEVELS)
    step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
    positive = x and (before := x.producer()) and before.op_type == "Relu"
    largest = build.op("ReduceMax", x if positive else build.op("Abs", x), [-1])
    # A row of zeros rounds to anything, and its scale of 0 then wipes that out.
    small = build.op("QuantizeLinear", build.op("Div", x, largest), step, zero)
    if fused:
        y = build.op("MatMulIntegerToFloat", small, levels, largest, scales[0] * step, zero, domain="com.microsoft")
    else:
        sums = build.op("Cast", build.op("MatMulInteger", small, levels, zero), to=ir.DataType.FLOAT)
        y = build.op("Mul", build.op("Mul", sums, scales[0] * step), largest)
    return build.op("Add", y, bias[0]) if bias and bias[0] else y
