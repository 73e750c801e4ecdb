"""Makes a traced graph lean. At batch 1, the time goes with the number of nodes that run."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import starmap
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes import common
from onnxscript import optimizer, rewriter
from onnxscript.rewriter import pattern
from onnxscript.rewriter.rules import common as rules

from seqfw_onnx.building import Builder, replace


def _no_op(kind: str, neutral: int) -> pattern.RewriteRule:
    """The stock rules take a number near `neutral` for it, and would drop the 1e-8 that guards a division."""
    exactly = pattern.Constant(neutral, rel_tol=0, abs_tol=0)
    return pattern.RewriteRule(lambda op, x: getattr(op, kind)(x, exactly), lambda op, x: op.Identity(x))


_RULES = [
    *starmap(_no_op, [("Mul", 1), ("Add", 0), ("Sub", 0), ("Div", 1)]),
    rules.dropout_zero_rule,
    rules.dropout_inference_rule,
    rules.cast_constant_of_shape_rule,
    rules.cast_constant_of_shape_without_value_rule,
    rules.collapse_slice_rule,
    rules.collapse_slice2_rule,
    rules.materialize_reshape_shape_rule,
    rules.min_min_rule,
    rules.max_max_rule,
    rules.min_max_rule,
    rules.max_min_rule,
    rules.cast_cast_rule,
    rules.no_op_cast_rule,
    rules.no_op_expand_rule,
    rules.flatten_to_reshape_rule,
    rules.reshape_reshape_rule,
    rules.no_op_transpose_rule,
    rules.transpose_transpose_rule,
    rules.unsqueeze_unsqueeze_rule,
    rules.squeeze_reshape_1d_rule,
    rules.normalize_pad_format_conv_rule,
    rules.fuse_pad_into_conv_rule,
    rules.remove_optional_bias_from_conv_rule,
    rules.remove_optional_bias_from_gemm_rule,
]
"""Those of onnxscript's default rules that suit sequence models. One that is left out, `slice_split_rule`, takes time
that grows with the square of the graph's size."""


def optimize(model: ir.Model) -> None:
    common.RemoveUnusedNodesPass()(model)
    common.InlinePass()(model)
    for _ in range(2):
        optimizer.fold_constants(model, onnx_shape_inference=True)
        rewriter.RewritePass(_RULES)(model)
        common.RemoveUnusedNodesPass()(model)
    common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model)
    common.LiftSubgraphInitializersToMainGraphPass()(model)
    common.DeduplicateInitializersPass()(model)
    common.CommonSubexpressionEliminationPass()(model)
    common.OutputFixPass()(model)
    common.NameFixPass()(model)
    build = Builder(model.graph)
    for node in list(model.graph):
        if node.op_type == "Reshape":
            _fix_reshape(build, node)
        elif node.op_type == "Transpose":
            _transpose_weights(build, node)
    common.RemoveUnusedNodesPass()(model)
    deduplicate(model)
    common.CommonSubexpressionEliminationPass()(model)


def deduplicate(model: ir.Model) -> None:
    """Stores equal constants once. Only those that agree in a few places are read whole, and none is copied."""
    graph = model.graph
    kept: dict[Hashable, list[tuple[ir.Value, NDArray[Any]]]] = defaultdict(list)
    for name, value in list(graph.initializers.items()):
        tensor = value.const_value
        if tensor is None or tensor.dtype == ir.DataType.STRING or value.is_graph_input() or value.is_graph_output():
            continue
        bits = tensor.numpy().view(f"u{tensor.numpy().itemsize}")  # so that -0 is not 0, and NaN is NaN
        alike = kept[tensor.dtype, bits.shape, bits.flat[:: bits.size // 64 + 1].tobytes()]
        if twin := next((other for other, other_bits in alike if np.array_equal(bits, other_bits)), None):
            value.replace_all_uses_with(twin)
            del graph.initializers[name]
        else:
            alike.append((value, bits))


def finish(model: ir.Model) -> None:
    """Names every value once across all bodies, and drops what tells of the machine that exported."""
    common.RemoveUnusedNodesPass()(model)
    common.RemoveUnusedOpsetsPass()(model)
    common.ClearMetadataAndDocStringPass()(model)
    model.graph.metadata_props.clear()
    public = {*model.graph.inputs, *model.graph.outputs}
    values = list(model.graph.initializers.values())
    for graph in model.graphs():
        values += [*graph.inputs, *(value for node in graph for value in node.outputs)]
    for number, value in enumerate(value for value in values if value not in public):
        value.name = f"old {number}"  # after an earlier call, one may hold the name that another is to get
    for number, value in enumerate(dict.fromkeys(values)):
        value.metadata_props.clear()
        if value in public:
            continue
        value.name = f"_{number}"
        if value.shape is not None:
            # onnxruntime shares buffers between axes of one name, and in a loop a name's size changes.
            value.shape = ir.Shape([size if isinstance(size, int) else None for size in value.shape])
    for number, node in enumerate(model.graph.all_nodes()):
        node.name = f"{node.op_type}_{number}"


def _fix_reshape(build: Builder, node: ir.Node) -> None:
    """Gives a Reshape a constant target where the traced shapes allow, so that none is computed."""
    before, after = node.inputs[0].shape if node.inputs[0] else None, node.outputs[0].shape
    if before is None or after is None or 0 in list(after):
        return
    named = [axis for axis, size in enumerate(after) if not isinstance(size, int)]
    kept = [axis for axis in named if axis < len(before) and after[axis] == before[axis] and after[axis].value]  # type: ignore[union-attr]
    target = [size if isinstance(size, int) else 0 if axis in kept else -1 for axis, size in enumerate(after)]
    if target.count(-1) <= 1:
        node.replace_input_with(1, build.constant(np.array(target, np.int64)))
        node.attributes.pop("allowzero", None)


def _transpose_weights(build: Builder, node: ir.Node) -> None:
    """The optimizer leaves large constants alone. A matrix that has another use, as a tied one has, stays."""
    weights = node.inputs[0]
    if weights is not None and weights.const_value is not None and len(weights.uses()) == 1:
        turned = weights.const_value.numpy().transpose(node.attributes["perm"].as_ints())
        replace(node.outputs[0], build.constant(turned))  # a view, until it is written
