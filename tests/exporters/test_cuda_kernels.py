"""A node with no CUDA kernel runs on the CPU. In a loop, that costs copies to and from the GPU at every step."""

from pathlib import Path

import onnx
import pytest

import toys

LINES = Path(__file__).with_name("cuda_kernels.txt").read_text("utf-8").splitlines()
KERNELS = {operator: types for operator, *types in (line.split() for line in LINES if not line.startswith("#"))}


def nodes_in_bodies(graph, types, inside=False):
    """Each node in a Loop, Scan or If, with the type of its data input: "undefined" if that is not known."""
    values = [*graph.input, *graph.value_info, *graph.output]
    types = types | {value.name: kind for value in values if (kind := value.type.tensor_type.elem_type)}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    for node in graph.node:
        if inside:
            data = (node.input or node.output)[1 if node.op_type == "Where" else 0]
            yield node, onnx.TensorProto.DataType.Name(types.get(data, 0)).lower()
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_in_bodies(attribute.g, types, inside=True)


def without_kernel(model):
    nodes = nodes_in_bodies(onnx.shape_inference.infer_shapes(model).graph, {})
    return [(node.op_type, kind) for node, kind in nodes if not {kind, "any"} & set(KERNELS.get(node.op_type, ()))]


@pytest.mark.parametrize("head", toys.SPECS)
def test_each_node_in_a_body_has_a_cuda_kernel(exported, head):
    assert without_kernel(onnx.load(exported(head)[1])) == []


def test_a_missing_operator_a_missing_type_and_an_unknown_type_are_reported():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18, "custom" : 1]>
        main (bool flag, int64[2] x) => (int64[2] y) {
            outside = BitwiseNot(x)
            untyped = custom.Unknown(x)
            y = If(flag) <
                then_branch = first () => (int64[2] c) {
                    a = Where(flag, x, x)
                    b = BitwiseNot(a)
                    c = Relu(b)
                },
                else_branch = second () => (int64[2] d) { d = Identity(untyped) }
            >
        }
    """)
    assert without_kernel(model) == [("BitwiseNot", "int64"), ("Relu", "int64"), ("Identity", "undefined")]
