"""int8 for a body that sees one text at a time. It has no padding, and no batch mates to keep apart."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from seqfw_onnx.building import ORT, Builder, made_by, replace
from seqfw_onnx.markers import ONE_ROW
from seqfw_onnx.packing import rounded

_EVEN = ("LayerNormalization", "MultiHeadAttention")
"""These give numbers of about one size for each token. An activation does not: a few tokens get huge ones."""


def is_one_text(x: ir.Value) -> bool:
    """Whether it is [1, tokens, width]."""
    in_body = x.graph is not None and x.graph.name == ONE_ROW
    return in_body and x.shape is not None and len(x.shape) == 3 and x.shape[0] == 1


def can_share_a_scale(x: ir.Value) -> bool:
    return is_one_text(x) and made_by(x) in _EVEN


def shared_product(build: Builder, x: ir.Value, products: dict[ir.Node, NDArray[Any]], most: int) -> None:
    """One node rounds `x`, multiplies it by all its matrices, such as those of queries and keys, and adds biases.

    `most` is the largest value of a rounded weight.
    """
    results, biases = zip(*map(_with_bias, products, products.values()), strict=True)
    levels, scales = rounded(np.concatenate(list(products.values()), 1), (0,), most)
    y = build.op("DynamicQuantizeMatMul", x, levels, scales[0], None, np.concatenate(biases), domain=ORT)
    widths = list(map(len, biases))
    parts = build.node("Split", y, widths, outputs=len(widths), axis=2).outputs if widths[1:] else [y]
    for result, part in zip(results, parts, strict=True):
        replace(result, part)


def _with_bias(product: ir.Node, weights: NDArray[Any]) -> tuple[ir.Value, NDArray[Any]]:
    """The product's result after its bias, and that bias."""
    [after, *others] = product.outputs[0].consumers()
    added = after.inputs[1].const_value if after.op_type == "Add" and after.inputs[1] and not others else None
    if added is not None and added.shape == weights.shape[1:]:
        return after.outputs[0], added.numpy()
    return product.outputs[0], np.zeros(weights.shape[1], np.float32)


def drop_idle_masks(model: ir.Model) -> None:
    """Attention is faster with no mask than with one that hides nothing."""
    for node in model.graph.all_nodes():
        mask = node.inputs[4] if node.op_type == "MultiHeadAttention" and len(node.inputs) > 4 else None
        while mask and (before := mask.producer()) and before.op_type in ("Cast", "Expand"):
            mask = before.inputs[0]
        if mask and mask.const_value is not None and (mask.const_value.numpy() == 1).all():
            node.replace_input_with(4, None)
