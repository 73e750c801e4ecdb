"""Stores a finished graph's weights in 8 bits, and multiplies by its matrices in integers."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes import common
from onnxscript import rewriter

from seqfw_onnx.building import ORT, Builder, made_by, replace
from seqfw_onnx.one_text import can_share_a_scale, drop_idle_masks, is_one_text, shared_product
from seqfw_onnx.optimization import deduplicate
from seqfw_onnx.packing import pack_constants, rounded

_SMALLEST_MATRIX = 50_000
"""Below this many weights, the nodes that round a product's input cost more than they save."""

_WEIGHT_LEVELS = 64
"""Without VNNI, x86 adds two products in 16 bits. Larger weights would overflow there."""

_LOUD, _MOST_LOUD = 3, 16

_FAST_GELU = rewriter.RewriteRule(
    lambda op, x: x * (op.Erf(x / 2**0.5) + 1.0) * 0.5, lambda op, x: op.FastGelu(x, _domain=ORT)
)
"""GELU by tanh is within 0.0005 of that by erf, which is far less than rounding changes."""


def quantise(model: ir.Model, precise: bool = False, show: Callable[[float], None] = lambda share: None) -> None:
    """With `precise`, a product's input keeps 14 bits, and not 8. `show` is told the share that is done."""
    fused = ORT in model.opset_imports
    product = _precise_product if precise else _product
    if fused:
        drop_idle_masks(model)
        rewriter.RewritePass([_FAST_GELU])(model)
    by_input: dict[ir.Value, dict[ir.Node, NDArray[Any]]] = defaultdict(dict)
    for node in model.graph.all_nodes():
        if (weights := _matrix(node)) is not None and node.inputs[0]:
            by_input[node.inputs[0]][node] = weights
    for done, (x, products) in enumerate(by_input.items()):
        show(done / len(by_input))
        if x.graph is not None and can_share_a_scale(x):
            shared_product(Builder(x.graph, model.graph), x, products, _WEIGHT_LEVELS)
            continue
        for node, weights in products.items():
            assert node.graph is not None
            build = Builder(node.graph, model.graph)
            replace(node.outputs[0], _with_bias(build, node, product(build, node.inputs[0], weights, fused)))
    model.graph.sort()
    common.RemoveUnusedNodesPass()(model)
    deduplicate(model)
    pack_constants(model)
    deduplicate(model)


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


def _product(build: Builder, x: ir.Value | None, weights: NDArray[Any], fused: bool) -> ir.Value:
    """Each row of the input has a scale of its own. One for the whole tensor would tie it to its batch mates."""
    levels, scales = rounded(weights, (0,), _WEIGHT_LEVELS)
    step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
    largest = build.op("ReduceMax", x if made_by(x) in ("Relu", "FastGelu") else build.op("Abs", x), [-1])
    if made_by(x) == "FastGelu":
        largest = build.op("Max", largest, np.array(0.171, np.float32))  # no GELU lies further below 0
    # A row of zeros rounds to anything, and its scale of 0 then wipes that out.
    if x and is_one_text(x):  # its rows lie along one axis, so the rounding can do the division too
        steps = build.op("Reshape", build.op("Mul", largest, step), [-1])
        small = build.op("QuantizeLinear", x, steps, build.op("Expand", zero, build.op("Shape", steps)), axis=1)
    else:
        small = build.op("QuantizeLinear", build.op("Div", x, largest), step, zero)
    if fused:
        y = build.op("MatMulIntegerToFloat", small, levels, largest, scales[0] * step, zero, domain=ORT)
    else:
        sums = build.op("Cast", build.op("MatMulInteger", small, levels, zero), to=ir.DataType.FLOAT)
        y = build.op("Mul", build.op("Mul", sums, scales[0] * step), largest)
    return y


def _precise_product(build: Builder, x: ir.Value | None, weights: NDArray[Any], fused: bool) -> ir.Value:
    """A generator's states have a few huge numbers, beside which 8 bits would round the others away. So the input is
    multiplied as two rows of 7 bits: itself, and what rounding left. One token waits for the weights to come from
    memory, and hardly for the second row. With 7 bits there, the weights can have 8."""
    levels, scales = rounded(weights.T, (1,))  # as a table of words is stored, so that a tied one is stored once
    step, finer, zero = np.array(1 / 63, np.float32), np.array(1 / 126, np.float32), np.array(64, np.uint8)
    largest = build.op("ReduceMax", build.op("Abs", x), [-1])
    scaled = build.op("Div", x, largest)
    coarse = build.op("QuantizeLinear", scaled, step, zero)
    rest = build.op("Sub", scaled, build.op("DequantizeLinear", coarse, step, zero))
    both = build.op("Concat", coarse, build.op("QuantizeLinear", rest, np.asarray(step * finer), zero), axis=-2)
    stored = build.constant(levels)
    matrix = Builder(build.home).op("Transpose", stored)  # onnxruntime turns it once, when it loads the file
    if fused:
        y = build.op("MatMulIntegerToFloat", both, matrix, step, scales[:, 0], zero, domain=ORT)
    else:
        y = build.op(
            "Mul",
            build.op("Cast", build.op("MatMulInteger", both, matrix, zero), to=ir.DataType.FLOAT),
            scales[:, 0] * step,
        )
    first, second = build.node("Split", y, outputs=2, axis=-2, num_outputs=2).outputs
    y = build.op("Mul", build.op("Add", first, build.op("Mul", second, finer)), largest)
    if len(loud := _loudest_inputs(x)):  # for these, what rounding took from the weights is put back
        lost = weights[loud] - (levels[:, loud] * scales).T
        y = build.op("Add", y, build.op("MatMul", build.op("Gather", x, loud, axis=-1), lost))
    return y


def _loudest_inputs(x: ir.Value | None) -> NDArray[Any]:
    """Those that a layer norm before them multiplies by far more than the others."""
    node = x.producer() if x else None
    while node and node.op_type in ("Gather", "Slice", "Reshape", "Squeeze") and node.inputs[0]:
        node = node.inputs[0].producer()
    gain = node.inputs[1].const_value if node and node.op_type == "LayerNormalization" and node.inputs[1] else None
    if gain is None or x is None or x.shape is None or x.shape[-1] != gain.size:
        return np.zeros(0, np.int64)
    sizes = np.abs(gain.numpy())
    return np.argsort(-sizes)[: min(int((sizes > _LOUD * np.median(sizes)).sum()), _MOST_LOUD)]


def _with_bias(build: Builder, node: ir.Node, y: ir.Value) -> ir.Value:
    return build.op("Add", y, node.inputs[2]) if len(node.inputs) > 2 and node.inputs[2] else y
