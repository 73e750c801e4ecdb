"""Data that waits on disk gives what data in memory does. The limits are lowered, so that toy data passes them."""

import random

import pytest

import seqfw
import toys
from seqfw.data import examples
from seqfw.interfaces import tokenized
from seqfw_plugins.parts import solving

pytestmark = pytest.mark.long


@pytest.fixture
def little_memory(monkeypatch):
    return lambda: (monkeypatch.setattr(examples, "IN_MEMORY", 10), monkeypatch.setattr(tokenized, "BLOCK", 300))


@pytest.mark.parametrize("head", ["classify", "multilabel", "tag", "lm", "qa", "translate"])
def test_the_same_model_is_learnt(tmp_path, little_memory, head):
    in_memory = toys.trained_for(head, tmp_path / "a", {"train.epochs": 1})
    little_memory()
    on_disk = toys.trained_for(head, tmp_path / "b", {"train.epochs": 1})
    toys.assert_same_answers(*(toys.load(run).predict(toys.inputs_for(head)) for run in (on_disk, in_memory)))
    assert not (on_disk / "cache").exists()


def test_texts_are_tokenized_once_for_build_and_train(tmp_path, little_memory, monkeypatch):
    little_memory()
    run = toys.build(tmp_path, toys.SPECS["tag"], toys.data_for("tag", tmp_path))
    monkeypatch.delattr(tokenized.Tokenized, "_in_memory")
    seqfw.train(run)
    assert seqfw.evaluate(run, tmp_path / "train.conll")["f1"] > 0.9


def topics(count, labels, seed):
    generator = random.Random(seed)
    rows = [
        (f"{' '.join(generator.choices(toys.FILLERS, k=3))} w{n % labels}x", f"l{n % labels}") for n in range(count)
    ]
    return sorted(rows, key=lambda row: row[1])


@pytest.mark.parametrize("overrides", [{}, {"head.max_weights": 1}], ids=["whole", "pruned"])
def test_a_solver_learns_from_every_shard(tmp_path, little_memory, monkeypatch, overrides):
    little_memory()
    monkeypatch.setattr(solving, "SHARD", 1200)  # each holds about half of the labels
    run = toys.train(tmp_path, "classify", topics(300, 100, 0), overrides | {"representation.characters": "none"})
    assert toys.accuracy(toys.load(run), topics(200, 100, 1)) > 0.9


def test_many_labels_keep_few_weights_in_the_file(tmp_path):
    run = toys.train(tmp_path, "classify", topics(1200, 300, 0), {"head.max_weights": 1, "data.normalize": False})
    assert toys.load(run).head.output.weight.shape[1] == 4
    assert toys.accuracy(toys.load(seqfw.export(run, tmp_path / "a.onnx")), topics(300, 300, 1)) > 0.95
    more = toys.train(tmp_path / "b", run / "spec.toml", topics(40, 2, 2), start_from=run)
    assert toys.accuracy(toys.load(more), topics(300, 300, 1)) > 0.9


def test_several_of_many_labels_keep_few_weights_too(tmp_path):
    rows = [{"text": text, "labels": [label]} for text, label in topics(400, 20, 0)]
    model = toys.load(
        toys.train(tmp_path, "multilabel", toys.write_jsonl(tmp_path / "a.jsonl", rows), {"head.max_weights": 1})
    )
    assert model.head.output.weight.shape[1] == 4 and len(model.head.output.weight.unique()) <= 255
    texts, labels = zip(*topics(100, 20, 1), strict=True)
    assert sum(answer["labels"] == [label] for answer, label in zip(model.predict(texts), labels, strict=True)) > 80


def test_a_row_past_the_limit_is_refused_with_its_line(tmp_path):
    rows = [*toys.reviews(4), ("long " * 50, "pos")]
    with pytest.raises(seqfw.SeqfwError, match=r"train.csv, line 6: the text has 249 .*max_characters = 99"):
        toys.build(tmp_path, "classify", rows, {"data.max_characters": 99})
