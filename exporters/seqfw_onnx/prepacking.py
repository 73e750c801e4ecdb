"""Lets onnxruntime prepack the matrices of a loop within a loop.

As it loads a file, it lays each product's weights out for its kernel, but looks for them no further than one graph up.
Deeper down it does that work at every step, and with few rows it takes longer than the product. The price
of prepacking them is memory: onnxruntime then holds these matrices twice.
"""

import onnx_ir as ir

from seqfw_onnx.building import Builder

_PRODUCTS = ("Gemm", "MatMul", "MatMulInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul")


def bring_matrices_near(model: ir.Model) -> None:
    """Flatten leaves a matrix as it is, and onnxruntime folds it into a constant of the body that it stands in."""
    constants = {value for value in model.graph.initializers.values() if not value.is_graph_input()}
    for node in model.graph:  # such as those that unpack weights
        if all(value in constants for value in node.inputs) and node.op_type not in ("Loop", "Scan"):
            constants.update(node.outputs)
    for body in dict.fromkeys(inner for outer in model.graph.subgraphs() for inner in outer.subgraphs()):
        for node in [node for node in body if node.op_type in _PRODUCTS]:
            weights = node.inputs[1]
            # Those that int8 makes have no shape noted, and are all matrices.
            if weights in constants and (weights.shape is None or len(weights.shape) == 2):
                node.replace_input_with(1, Builder(body).op("Flatten", weights))
    model.graph.sort()
