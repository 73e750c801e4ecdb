import re

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper
from torch import nn

import seqfw
import toys
from seqfw import SeqfwError, exporting
from seqfw.control import scan
from seqfw.exporting import check_compression
from seqfw.layers import Lookup
from seqfw.prediction.devices import open_session
from seqfw.verification import size
from seqfw.verification.compression import agreement
from seqfw_onnx import exporter, optimization
from seqfw_onnx.packing import pack_tables_exactly
from seqfw_onnx.quantising import quantise
from seqfw_onnx.saving import save, save_in_two
from seqfw_onnx.tracing import trace


class Mixed(nn.Module):
    """A hash table, a wide table that is tied, a narrow one, and a product inside a loop."""

    def __init__(self):
        super().__init__()
        self.keys = torch.randint(-(2**62), 2**62, (20_000,))
        self.lookup = Lookup(self.keys)
        self.narrow, self.wide, self.inner = nn.Embedding(20_001, 2), nn.Embedding(200, 256), nn.Linear(256, 256)

    def forward(self, keys, x):
        index = self.lookup(keys)
        steps = self.wide(index % 200)
        (h,), _ = scan(lambda state, step, _: ((self.inner(state[0]) + step[0],), ()), (x,), (steps,))
        return index, self.narrow(index), h @ self.wide.weight.T


@pytest.mark.parametrize("fused", [True, False])
def test_int8_is_small_and_near_and_keeps_rows_independent(fused):
    torch.manual_seed(0)
    module = Mixed()
    keys, x = torch.cat([module.keys[:45], torch.arange(5)]).view(10, 5), torch.randn(10, 256)
    x[1], x[2] = 0, 1000 * x[2]
    model = trace(module, module, (keys, x), [[0, 1], [0]])
    model.opset_imports.update({"com.microsoft": 1} if fused else {})
    before = ir.to_proto(model).ByteSize()
    quantise(model)
    optimization.finish(model)
    assert ir.to_proto(model).ByteSize() < before / 2.5
    assert sum(node.op_type.startswith("MatMulInteger") for node in model.graph.all_nodes()) == 2
    session = open_session(ir.to_proto(model).SerializeToString(), "cpu", 1)

    def run(rows):
        return session.run(
            None, {i.name: t[rows].numpy() for i, t in zip(session.get_inputs(), (keys, x), strict=True)}
        )

    (index, narrow, logits), expected = run(slice(None)), [part.detach().numpy() for part in module(keys, x)]
    assert index.tolist() == expected[0].tolist()
    np.testing.assert_allclose(narrow, expected[1], atol=0.05)
    assert (np.linalg.norm(logits - expected[2], axis=1) < 0.05 * np.linalg.norm(expected[2], axis=1)).all()
    np.testing.assert_allclose(run(slice(1))[2], logits[:1], atol=1e-4)


def test_the_command_reports_size_and_dev_metric_and_refuses_a_loss(tmp_path, monkeypatch):
    run = toys.train(
        tmp_path, toys.small() | {"representation": {"dim": 200}, "encoder": {"type": "cnn"}}, toys.reviews(300)
    )
    result = toys.command("export", run, "-o", tmp_path / "small.onnx", "--int8", "--input", "codepoints")
    assert result.exit_code == 0, result.stderr
    facts = dict(re.split(r"\s{2,}", line.strip()) for line in result.stdout.splitlines())
    assert int(facts["bytes"].replace(",", "")) < int(facts["bytes before int8"].replace(",", "")) / 2.5
    assert facts["dev accuracy before int8"] == facts["dev accuracy after int8"] == "1.0000"
    onnx.checker.check_model(tmp_path / "small.onnx")
    assert {domain for domain, _ in toys.operators(tmp_path / "small.onnx")} == {""}

    good, bad = toys.load(tmp_path / "small.onnx"), toys.load(tmp_path / "small.onnx")
    bad.description.strings["label"].reverse()
    with pytest.raises(SeqfwError, match="dev accuracy goes from 1 to 0"):
        check_compression(toys.load(run), good, bad, [])


@pytest.mark.slow
@pytest.mark.parametrize("head", toys.SPECS)
def test_every_head_exports_as_int8_over_code_points(tmp_path, exported, head):
    run, file = exported(head)
    small = seqfw.export(run, tmp_path / "small.onnx", input="codepoints", int8=True)
    assert {domain for domain, _ in toys.operators(small)} == {""}
    inputs = toys.inputs_for(head)
    toys.assert_same_answers(toys.load(small).predict(inputs), toys.load(file).predict(inputs), 0.1)


def test_dev_examples_that_were_learnt_give_no_score(tmp_path):
    run = toys.load(toys.train(tmp_path, "classify", toys.reviews(300)))
    facts = check_compression(run, run, run, [])
    assert list(facts) == ["agreement with the full file"]


@pytest.mark.parametrize("head", ["lm", "vectors", "classify"])
def test_with_no_dev_metric_a_file_must_keep_its_answers(tmp_path, exported, monkeypatch, head):
    run, full, damaged = toys.load(exported(head)[0]), *(toys.load(exported(head)[1]) for _ in range(2))
    if head == "classify":
        monkeypatch.setattr(run, "dev_examples", lambda paths: [])
    assert check_compression(run, full, full, []) == {"agreement with the full file": pytest.approx(1)}
    compute = damaged.compute
    monkeypatch.setattr(damaged, "compute", lambda *a: {name: x[::-1] for name, x in compute(*a).items()})
    with pytest.raises(SeqfwError, match="agree with the full file's by only"):
        check_compression(run, full, damaged, [])


def test_agreement_is_the_worse_of_choices_and_numbers():
    answers = [{"label": "a", "score": float(n)} for n in (0, 2, 0, 2)]
    assert agreement(answers, [answers[0] | {"label": "b"}, *answers[1:]]) == 0.75
    assert agreement(answers, [answers[0] | {"score": 1.0}, *answers[1:]]) == 0.75


def test_a_large_table_stays_in_8_bits_once_it_is_loaded(tmp_path):
    torch.manual_seed(0)
    table, ids = nn.Embedding(40_000, 32), torch.randint(40_000, (3, 5))

    def look_up(ids):
        return table(ids[:, 0]), *scan(lambda state, step, _: ((), (table(step[0]),)), (), (ids,))[1]

    model = trace(table, look_up, (ids,), [[0, 1]])
    quantise(model)
    optimization.finish(model)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    session = onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString(), options, ["CPUExecutionProvider"])
    assert (tmp_path / "loaded.onnx").stat().st_size < table.weight.nbytes / 3
    outputs = session.run(None, {session.get_inputs()[0].name: ids.numpy()})
    for actual, expected in zip(outputs, look_up(ids), strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=0.02)


def test_one_doubtful_score_among_sure_ones_is_no_reason_to_refuse():
    sure = [{"tag": "O", "score": 0.99}] * 30
    assert agreement([*sure, {"tag": "X", "score": 0.8}], [*sure, {"tag": "X", "score": 0.5}]) > 0.95
    assert agreement(sure, [{"tag": "O", "score": 0.8}] * 30) < 0.9


@pytest.mark.parametrize(
    ("table", "share"),
    [
        (np.arange(300_000, dtype=np.int32) - 5, 0.76),
        (np.arange(300_000, dtype=np.float32) % 1000 / 7, 0.51),
        (np.arange(300_000, dtype=np.float32) / 7, 1.01),
    ],
    ids=["narrow integers", "few values", "all different"],
)
def test_a_large_table_is_packed_with_no_loss(table, share):
    kind = helper.np_dtype_to_tensor_dtype(table.dtype)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "rows"], ["found"])],
        "lookup",
        [helper.make_tensor_value_info("rows", onnx.TensorProto.INT64, ["n"])],
        [helper.make_tensor_value_info("found", kind, ["n"])],
        [numpy_helper.from_array(table, "table")],
    )
    model = ir.from_proto(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]))
    pack_tables_exactly(model)
    optimization.finish(model)
    content = ir.to_proto(model).SerializeToString()
    [found] = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]).run(
        None, {"rows": np.arange(len(table))}
    )
    assert (found == table).all() and len(content) < share * table.nbytes


def test_a_generated_text_counts_by_its_probability():
    sure, unsure = ({"text": "a", "score": float(np.log(probability))} for probability in (0.9, 0.1))
    assert agreement([sure, unsure], [sure, unsure | {"text": "b"}]) == pytest.approx(0.9)
    assert agreement([sure, unsure], [sure | {"text": "b"}, unsure]) == pytest.approx(0.1)


def test_a_model_that_fits_only_in_int8_is_proved_in_full_and_exported(tmp_path, monkeypatch):
    spec = toys.small(epochs=1) | {"representation": {"dim": 200}, "encoder": {"type": "cnn"}}
    run, output = toys.train(tmp_path, spec), tmp_path / "模型" / "small.onnx"
    count = sum(weights.numel() for weights in toys.load(run).head.parameters())
    with monkeypatch.context() as patch:
        patch.setattr(exporter, "trace", lambda *_, **__: pytest.fail("The refusal comes before the long work."))
        patch.setattr(size, "FILE_BYTES", count - 1)
        with pytest.raises(SeqfwError, match="even with --int8"):
            seqfw.export(run, output, int8=True)
        patch.setattr(size, "FILE_BYTES", 3 * count)
        with pytest.raises(SeqfwError, match="Add --int8"):
            seqfw.export(run, output)

    def verify(run, file):
        proved.append(file._opened[0].stat().st_size)
        return exporting.verify(run, file)

    proved = []
    monkeypatch.setattr(size, "FILE_BYTES", 3 * count)
    monkeypatch.setattr(exporter, "verify", verify)
    seqfw.export(run, output, int8=True)
    assert len(proved) == 1 and proved[0] < 4 * count  # its weights lay beside it
    assert list(output.parent.iterdir()) == [output]
    onnx.checker.check_model(onnx.load_from_string(output.read_bytes()))
    texts = [text for text, _ in toys.reviews(20, seed=1)]
    toys.assert_same_answers(toys.load(output).predict(texts), toys.load(run).predict(texts), 0.05)


def test_a_file_holds_what_protobuf_would_write(tmp_path):
    module = Mixed()
    model = trace(module, module, (module.keys[:6].view(2, 3), torch.randn(2, 256)), [[0, 1], [0]])
    save(model, tmp_path / "one.onnx")
    save_in_two(model, tmp_path / "two.onnx")

    def parts(proto):
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.graph.initializer}
        proto.graph.ClearField("initializer")
        return proto, {name: (array.dtype, array.shape, array.tobytes()) for name, array in weights.items()}

    assert (
        parts(onnx.load(tmp_path / "one.onnx")) == parts(onnx.load(tmp_path / "two.onnx")) == parts(ir.to_proto(model))
    )
    assert (tmp_path / "two.onnx").stat().st_size < (tmp_path / "one.onnx").stat().st_size / 3
