"""onnxruntime prepacks a product's weights only if they are constants of its graph, or of the one around that."""

import onnx_ir as ir
import onnxruntime
import pytest
import torch
from torch import nn

from seqfw.control import scan
from seqfw_onnx import optimization
from seqfw_onnx.prepacking import bring_matrices_near
from seqfw_onnx.quantising import quantise
from seqfw_onnx.tracing import trace


def assert_deep_products_own_their_weights(model, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "loaded.onnx")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    graph = ir.load(folder / "loaded.onnx").graph
    nodes = [node for outer in graph.subgraphs() for inner in outer.subgraphs() for node in inner]
    products = [node for node in nodes if "MatMul" in node.op_type or "Gemm" in node.op_type]
    assert products and all(node.inputs[1].name in node.graph.initializers for node in products)
    return session


def test_a_translators_matrices_can_be_prepacked(exported, tmp_path):
    assert_deep_products_own_their_weights(exported("translate")[1], tmp_path)


def test_int8_matrices_can_be_prepacked_whether_they_are_multiplied_as_integers_or_unpacked(tmp_path):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(256, 256), nn.Linear(256, 32))

    def inner(state, row, constants):
        return (), scan(lambda state, step, _: ((), (layers(step[0]),)), (), row)[1]

    x = torch.randn(2, 3, 4, 256)
    model = trace(layers, lambda x: scan(inner, (), (x,))[1], (x,), [[0, 1, 2]])
    optimization.finish(model)
    quantise(model)
    bring_matrices_near(model)
    optimization.finish(model)
    session = assert_deep_products_own_their_weights(ir.to_proto(model).SerializeToString(), tmp_path)
    [found] = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert found == pytest.approx(layers(x).detach().numpy(), abs=0.05)
