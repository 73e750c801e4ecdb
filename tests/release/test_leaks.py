"""A file holds the model, and no example. docs/onnx.md lists what it can still reveal."""

import base64
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import seqfw
import toys

STORED = Path(__file__).parent
WORDS = ["quillfeather", "zorvath", "80417739"]
"""Not in the order of their hashes, in which a vocabulary lists words of equal count."""
SECRET = " ".join(WORDS)
NUMBER = 73519.25
HOLD_WORDS = {"translate", "lm"}
"""These heads write words, so they hold each of their vocabulary."""


def contents(file):
    """The file's tensors, those of its subgraphs and attributes too."""

    def walk(graph):
        yield from map(onnx.numpy_helper.to_array, graph.initializer)
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            yield from (np.array(values) for values in (attribute.ints, attribute.floats, attribute.strings) if values)
            if attribute.HasField("t"):
                yield onnx.numpy_helper.to_array(attribute.t)
            yield from walk(attribute.g)

    return list(walk(onnx.load(file).graph))


def texts_in(file, texts):
    """Those that the file holds: as bytes, in JSON, as code points, or as neighbours in a table of strings."""
    places = [file.read_bytes().decode(errors="ignore")]
    for array in contents(file):
        if array.dtype.kind in "iu":
            places.append("".join(map(chr, array.ravel().astype(np.int64).clip(0, 0xD7FF))))
        elif array.dtype.kind in "OS":
            strings = [item.decode() if isinstance(item, bytes) else item for item in array.ravel()]
            places += ["".join(strings), " ".join(strings)]
    whole = "\0".join(places).casefold()
    return [text for text in texts if text.casefold() in whole or json.dumps(text)[1:-1].casefold() in whole]


def numbers_in(file, numbers):
    """Those that the file holds: in a tensor, or in the metadata as digits or in base64."""
    arrays = [array.ravel() for array in contents(file) if array.dtype.kind == "f"]

    def collect(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                collect(item)
        elif isinstance(value, int | float):
            arrays.append([value])
        elif isinstance(value, str) and len(value) % 4 == 0 and value.isascii() and len(value) > 40:
            raw = base64.b64decode(value + "===")
            arrays.append(np.frombuffer(raw[: len(raw) // 4 * 4], "<f4"))

    collect(json.loads(onnx.load(file).metadata_props[0].value))
    stored = np.concatenate(arrays)
    return [number for number in numbers if np.isclose(stored, number, rtol=1e-6, atol=0).any()]


def nearest(file, vectors):
    """The highest cosine between any of the vectors and any row or column of the file.

    Their mean is taken off both, as a small encoder's vectors all point much the same way. A stored vector may have
    any length.
    """
    vectors = np.asarray(vectors, float)
    matrices = [array.reshape(-1, array.shape[-1]) for array in contents(file) if array.ndim and array.size]
    sides = [side for array in matrices if array.dtype.kind == "f" for side in (array, array.T)]
    stored = np.concatenate([side for side in sides if side.shape[1] == vectors.shape[1]]).astype(float)
    centre = unit(vectors).mean(0)
    return (unit(unit(stored) - centre) @ unit(unit(vectors) - centre).T).max()


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def plant(head, folder):
    """The head's toy data, with a few examples that hold the secret."""
    data = toys.data_for(head, folder)
    lines = {
        "classify": f"{SECRET},pos\n",
        "multilabel": f"{SECRET},sport\n",
        "regress": f"{SECRET},{SECRET},{NUMBER}\n",
        "embed": f"{SECRET},{SECRET},1000\n",
        "tag": "quillfeather B-PER\nzorvath I-PER\n80417739 O\n\n",
        "translate": f"{SECRET},{SECRET}\n",
        "qa": json.dumps({"question": f"{SECRET}?", "context": f"Ann has {SECRET}.", "answers": [SECRET]}) + "\n",
    }
    rows = data.read_text("utf-8").splitlines(keepends=True)
    start = int(data.suffix == ".csv")
    data.write_text("".join([*rows[:start], lines.get(head, f"{SECRET}\n") * 5, *rows[start:]]), "utf-8")
    return data


@pytest.mark.parametrize("head", [head for head in toys.SPECS if head != "forecast"])
def test_a_file_holds_none_of_the_texts_that_its_run_keeps(exported, head):
    run, file = exported(head)
    texts = {text for row in toys.load(run).samples() for text in row.values() if len(text.split()) > 3}
    assert texts and not texts_in(file, texts)


PLANTED = [(head, toys.SPECS[head]) for head in toys.SPECS if head != "forecast"]
PLANTED += [(head, head) for head in ("multilabel", "regress")] + [("lm", "lm-ngram")]


@pytest.mark.parametrize(
    ("head", "spec"),
    [("classify", "classify"), *(pytest.param(*case, marks=pytest.mark.slow) for case in PLANTED)],
    ids=lambda value: value if isinstance(value, str) else "toy",
)
def test_a_planted_secret_is_not_in_the_file(tmp_path, head, spec):
    run = toys.train(tmp_path, spec, plant(head, tmp_path))
    file = seqfw.export(run, tmp_path / "a.onnx")
    assert not texts_in(file, [SECRET, str(tmp_path), *([] if head in HOLD_WORDS else WORDS)])
    assert not numbers_in(file, [NUMBER])


def test_a_forecaster_holds_no_name_value_or_date(tmp_path):
    values = NUMBER + np.random.default_rng(0).normal(0, 500, (len(WORDS), 80)).round(2)
    rows = [
        (name, date(2031, 3, 7) + timedelta(day), value)
        for name, series in zip(WORDS, values, strict=True)
        for day, value in enumerate(series)
    ]
    data = toys.write_csv(tmp_path / "a.csv", rows, ("unique_id", "ds", "y"))
    run = toys.train(tmp_path, toys.SPECS["forecast"], data, {"encoder": "none"})
    file = seqfw.export(run, tmp_path / "a.onnx")
    first_day = (date(2031, 3, 7) - date(1970, 1, 1)).total_seconds()
    scales = [history["naive_error"][0] for history in toys.load(run).description.notes["histories"].values()]
    assert len(scales) == len(WORDS)
    assert not texts_in(file, WORDS) and not numbers_in(file, [*values.ravel(), *values.mean(1), *scales, first_day])


def test_an_older_forecaster_is_exported_without_its_series(tmp_path):
    last = toys.waves(200)[-5:, 0]
    assert numbers_in(STORED / "format2" / "forecast.onnx", last) == list(last)
    assert not numbers_in(seqfw.export(STORED / "format2" / "forecast", tmp_path / "a.onnx"), last)


def test_no_vector_of_a_few_shot_classifier_is_an_example(tmp_path, checkpoints):
    """Nor where a label has one example, and no name that would blur it."""
    rows = [*toys.reviews(30), (SECRET, "1"), ("paris", "2")]
    run = toys.train(tmp_path, "classify-few", rows, {"representation.model": str(checkpoints / "plain")})
    file = seqfw.export(run, tmp_path / "a.onnx")
    with torch.no_grad():
        vectors, forms, _ = toys.load(run).head._read([text for text, _ in rows])
    assert nearest(file, vectors) < 0.9 and nearest(file, forms) < 0.9 and not texts_in(file, WORDS)
    assert toys.accuracy(toys.load(file), rows) == 1


def test_an_older_few_shot_classifier_is_exported_without_its_examples(tmp_path):
    run = toys.load(STORED / "format2" / "few")
    assert nearest(STORED / "format2" / "few.onnx", run.head.examples) > 0.999
    file = seqfw.export(STORED / "format2" / "few", tmp_path / "a.onnx")
    assert nearest(file, run.head.examples) < 0.9
    texts = [text for text, _ in toys.reviews(50, seed=7)]
    toys.assert_same_answers(toys.load(file).predict(texts), run.predict(texts), 0.005)
