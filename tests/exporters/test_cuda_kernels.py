"""What can be known of a file on CUDA without a GPU.

A node with no CUDA kernel runs on the CPU. In a loop, that costs copies to and from the GPU at every step.
"""

from pathlib import Path

import onnx
import onnxruntime
import pytest

import gpus
import seqfw
import toys
from seqfw.prediction import devices

pytestmark = pytest.mark.long

EARLIER = toys.ROOT / "tests" / "release" / "format2" / "linear.onnx"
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


@pytest.mark.parametrize("head", toys.SPECS)
def test_cuda_s_sums_give_the_same_answers(exported, head):
    gpus.assert_exact_with_cuda_sums(exported(head)[1], toys.inputs_for(head))


def test_a_file_that_scatters_its_hashes_is_found_out():
    with pytest.raises(AssertionError):
        gpus.assert_exact_with_cuda_sums(EARLIER, ["great film"])


@pytest.mark.parametrize(("kind", "reason"), [("plain", ""), ("int8", "without --int8"), ("earlier", "again")])
def test_a_file_that_cannot_run_on_cuda_says_so(
    classifier_run, classifier_file, tmp_path, monkeypatch, caplog, kind, reason
):
    file = EARLIER if kind == "earlier" else classifier_file
    if kind == "int8":
        file = seqfw.export(classifier_run, tmp_path / "small.onnx", int8=True)
    on_cuda = []

    def session(model, options):
        on_cuda.append(model)
        return onnxruntime.InferenceSession(model, options, providers=[devices.CPU])

    monkeypatch.setattr(devices, "_cuda_problem", lambda: None)
    monkeypatch.setattr(devices, "_on_cuda", session)
    caplog.clear()
    assert seqfw.load(file, device="cuda").predict(["great"]) == toys.load(file).predict(["great"])
    assert bool(on_cuda) == (not reason)
    assert ("Running on the CPU" in caplog.text) == bool(reason) and reason in caplog.text
