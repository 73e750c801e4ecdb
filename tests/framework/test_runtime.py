import json
import math

import onnx
import pytest

import toys
from seqfw import SeqfwError


@pytest.fixture(scope="module", params=["classifier_run", "classifier_file"])
def model(request):
    return toys.load(request.getfixturevalue(request.param))


def test_odd_texts_get_finite_answers_in_their_places(model):
    answers = model.predict(toys.ODD_TEXTS)
    assert all(math.isfinite(answer["score"]) for answer in answers)
    assert all(answer["score"] == max(answer["scores"].values()) for answer in answers)
    assert [answer["label"] for answer in answers[3:]] == ["pos", "neg", "pos", "neg"]
    toys.assert_same_answers([model.predict([text])[0] for text in toys.ODD_TEXTS], answers)
    assert model.predict([]) == []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["fine", "a\ud800"], "Input 2 holds a lone surrogate at offset 1"),
        (["a" * 1_000_001], "data.max_characters = 1,000,000"),
        ([None], "must be a string"),
        ([{"txt": "a"}], "has no 'text'"),
        ("one text", "Put a single one in a list"),
    ],
    ids=range(5),
)
def test_a_bad_input_is_refused(model, inputs, message):
    with pytest.raises(SeqfwError, match=message):
        model.predict(inputs)


def test_one_long_text_does_not_pad_the_short_ones(classifier_file, monkeypatch):
    model, padded = toys.load(classifier_file), []
    compute = model.compute

    def measured(rows, settings):
        padded.append(len(rows) * max(len(row["text"]) for row in rows))
        return compute(rows, settings)

    monkeypatch.setattr(model, "compute", measured)
    texts = ["great"] * 500 + ["dull " * 100_000] + ["great"] * 500
    assert [answer["label"] for answer in model.predict(texts)] == ["pos"] * 500 + ["neg"] + ["pos"] * 500
    assert sum(padded) < 1.1 * sum(map(len, texts))


def with_metadata(change):
    def damage(content):
        model = onnx.load_from_string(content)
        onnx.helper.set_model_props(model, change(json.loads(model.metadata_props[0].value)))
        return model.SerializeToString()

    return damage


def with_fields(**fields):
    return with_metadata(lambda old: {"seqfw": json.dumps(old | fields)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "damaged, or is not an ONNX file"),
        (lambda content: content[: len(content) // 2], "damaged, or is not an ONNX file"),
        (lambda content: b"version https://git-lfs", "damaged, or is not an ONNX file"),
        (with_metadata(lambda old: {"author": "someone"}), "`seqfw export` did not write"),
        (with_metadata(lambda old: {"seqfw": "{"}), "metadata cannot be read"),
        (with_fields(answer="poem", format=1), "metadata cannot be read"),
        (with_fields(inputs=[]), "does not match its graph"),
        (with_fields(format=99), "Upgrade seqfw"),
    ],
)
def test_a_corrupt_or_foreign_file_is_refused(tmp_path, classifier_file, damage, message):
    (tmp_path / "bad.onnx").write_bytes(damage(classifier_file.read_bytes()))
    with pytest.raises(SeqfwError, match=f"bad.onnx.*{message}"):
        toys.load(tmp_path / "bad.onnx")
