import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.parts.representations.embedding import Embedding

TEXTS = toys.ODD_TEXTS + [text for text, _ in toys.reviews(70, seed=1)]


def exported(folder, spec, overrides=None, **options):
    """Trains, moves the run away from its data, exports, and compares the file with the run."""
    run = toys.train(folder, spec, overrides=overrides, plugins=[toys.PLUGIN]).rename(folder / "moved")
    (folder / "train.csv").unlink()
    file = seqfw.export(run, folder / "model.onnx", plugins=[toys.PLUGIN], **options)
    model, expected = toys.load(file), toys.load(run, [toys.PLUGIN]).predict(TEXTS)
    toys.assert_same_answers(model.predict(TEXTS), expected)
    toys.assert_same_answers([model.predict([text])[0] for text in TEXTS], expected)
    assert str(folder).encode() not in file.read_bytes()
    return file


def test_stock_onnxruntime_takes_text_and_agrees_with_the_run(classifier_run, classifier_file):
    session = onnxruntime.InferenceSession(classifier_file, providers=["CPUExecutionProvider"])
    labels, scores = session.run(["label", "scores"], {"text": np.array(TEXTS, object)})
    expected = toys.load(classifier_run).predict(TEXTS)
    assert labels.tolist() == [answer["label"] for answer in expected]
    np.testing.assert_allclose(scores, [list(answer["scores"].values()) for answer in expected], atol=1e-4)
    assert [output.shape for output in session.run(None, {"text": np.array([], object)})] == [(0,), (0, 2)]


def test_the_file_describes_itself_and_holds_no_path_or_example(classifier_run, classifier_file):
    model, content = onnx.load(classifier_file), classifier_file.read_bytes()
    onnx.checker.check_model(model)
    assert (model.ir_version, {item.domain: item.version for item in model.opset_import}[""]) == (8, 18)
    described = json.loads({item.key: item.value for item in model.metadata_props}["seqfw"])
    assert (described["head"], described["answer"], described["labels"]) == ("classify", "label", ["neg", "pos"])
    assert described["spec"]["representation"]["type"] == "tfidf" and "accuracy" in described["metrics"]
    paths = [classifier_run.parent, Path(seqfw.__file__).parent, sys.prefix, "train.csv", ".py"]
    assert [text for text in [*paths, *dict(toys.reviews())] if str(text).encode() in content] == []
    assert [path.name for path in classifier_file.parent.iterdir()] == [classifier_file.name]


def test_the_python_example_labels_a_review(classifier_file):
    script = Path(__file__).parents[2] / "examples" / "python" / "predict.py"
    output = subprocess.check_output([sys.executable, script, classifier_file, "great film", "很差"], text=True)
    assert [line.split()[0] for line in output.splitlines()] == ["pos", "neg"]


def test_a_built_in_cell_is_a_native_node_and_code_points_need_only_standard_operators(tmp_path):
    spec = toys.small("lstm", epochs=1, pooling="attention", layers=2, bidirectional=True)
    parts = [{"type": "embedding", "dim": 8}, {"type": "char-cnn", "dim": 8}]
    file = exported(tmp_path, spec | {"representation": {"type": "concat", "parts": parts}}, input="codepoints")
    domains, operators = zip(*toys.operators(file), strict=True)
    assert set(domains) == {""}
    assert operators.count("LSTM") == 2 and "Scan" not in operators
    assert onnx.load(file).graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.INT32


def test_a_plugins_cell_goes_through_scan(tmp_path):
    file = exported(tmp_path, toys.small("minimal", pooling="last", bidirectional=True))
    assert toys.operators(file).count(("", "Scan")) == 2
    assert toys.accuracy(toys.load(file), toys.reviews(60, seed=2)) >= 0.9


def test_a_file_that_disagrees_names_its_component_and_is_not_kept(tmp_path, monkeypatch):
    run, forward = toys.train(tmp_path, toys.small(epochs=1)), Embedding.forward
    monkeypatch.setattr(Embedding, "forward", lambda *given: forward(*given) + torch.compiler.is_exporting())
    with pytest.raises(SeqfwError, match=r"the representation 'embedding'.*the file and PyTorch differ"):
        seqfw.export(run, tmp_path / "out" / "model.onnx")
    assert list(tmp_path.glob("out/*")) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        *((f"classify-{name}", {}) for name in ("onehot", "bow", "tfidf", "cnn", "rnn", "lstm", "gru")),
        ("classify-gru", {"encoder.cell.reset": "before", "tokenizer.type": "characters"}),
        ("classify-rnn", {"representation.type": "one-hot", "head.pooling": "mean"}),
    ],
    ids=str,
)
def test_each_recipe_exports(tmp_path, recipe, overrides):
    file = exported(tmp_path, recipe, overrides | {"train.epochs": 1})
    assert ("", "Scan") not in toys.operators(file)
