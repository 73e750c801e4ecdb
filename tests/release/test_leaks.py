"""A file holds the model, and no example. docs/onnx.md lists what it can still reveal."""

import json
from pathlib import Path

import pytest
import torch

import seqfw
import toys
from leaks import NUMBER, SECRET, WORDS, nearest, numbers_in, texts_in

STORED = Path(__file__).parent
HOLD_WORDS = {"translate", "lm"}
"""These heads write words, so they hold each of their vocabulary."""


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


READ_TEXT = [head for head in toys.SPECS if isinstance(toys.inputs_for(head)[0], str | dict)]


@pytest.mark.parametrize("head", READ_TEXT)
def test_a_file_holds_none_of_the_texts_that_its_run_keeps(exported, head):
    run, file = exported(head)
    texts = {text for row in toys.load(run).samples() for text in row.values() if len(text.split()) > 3}
    assert texts and not texts_in(file, texts)


PLANTED = [(head, toys.SPECS[head]) for head in READ_TEXT]
PLANTED += [(head, head) for head in ("multilabel", "regress")] + [("lm", "lm-ngram")]


@pytest.mark.parametrize(
    ("head", "spec"),
    [("classify", "classify"), *(pytest.param(*case, marks=pytest.mark.exports) for case in PLANTED)],
    ids=lambda value: value if isinstance(value, str) else "toy",
)
def test_a_planted_secret_is_not_in_the_file(tmp_path, head, spec):
    run = toys.train(tmp_path, spec, plant(head, tmp_path))
    file = seqfw.export(run, tmp_path / "a.onnx")
    assert not texts_in(file, [SECRET, str(tmp_path), *([] if head in HOLD_WORDS else WORDS)])
    assert not numbers_in(file, [NUMBER])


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
