"""A --set that would have no effect is an error."""

import re

import pytest

import seqfw
import toys
from seqfw import SeqfwError


@pytest.fixture
def table(tmp_path):
    return toys.write_csv(tmp_path / "train.csv", toys.reviews(40))


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "train.txt").write_text("".join(f"__label__{y} {x}\n" for x, y in toys.reviews(40)), "utf-8")
    return tmp_path / "train.txt"


def refused(key):
    return pytest.raises(SeqfwError, match=f"--set {re.escape(key)}.* has no effect")


@pytest.mark.parametrize(
    ("recipe", "overrides", "key"),
    [
        ("classify", {"train.epochs": 3}, "train.epochs"),
        ("classify", {"train": {"learning_rate": 0.1}}, "train.learning_rate"),
        ("classify", {"head.other": "none"}, "head.other"),
        ("classify", {"data.label_separator": "|"}, "data.label_separator"),
        ("classify", {"data.tag_names": ["O"]}, "data.tag_names"),
        ("classify", {"tune": {"cost": [1]}}, "tune.cost"),
        ("classify-bow", {"train.minutes": 1, "train.epochs": 3}, "train.epochs"),
        ("classify-lstm", {"encoder.cell.type": "gru", "encoder.cell": "lstm"}, "encoder.cell.type"),
        ("classify", {"head.other_share": 0.1}, "head.other_share"),
        ("classify", {"representation.characters": "none", "representation.few_texts": 0}, "representation.few_texts"),
        ("classify-few", {"head.other": "rest", "head.steps": 5}, "head.steps"),
        ("classify-lstm", {"encoder.layers": 1, "encoder.dropout": 0.5}, "encoder.dropout"),
        ("classify-lstm", {"representation.extra_words": 5}, "representation.extra_words"),
        ("classify-lstm", {"representation.vectors": "a.vec", "representation.dim": 5}, "representation.dim"),
        ("translate", {"head.search.beam_size": 1, "head.search.length_penalty": 2}, "head.search.length_penalty"),
        ("translate", {"head.scheduled_sampling": True}, "head.scheduled_sampling"),
        ("translate", {"head.decoder.context": 5}, "head.decoder.context"),
        ("translate-pretrained", {"head.target_tokenizer.size": 500}, "head.target_tokenizer.size"),
        ("lm-pretrained", {"head.max_words": 500}, "head.max_words"),
        ("vectors-cbow", {"train.batch_size": 3}, "train.batch_size"),
    ],
)
def test_build_refuses_it_and_leaves_no_run(tmp_path, table, recipe, overrides, key):
    with refused(key):
        toys.build(tmp_path, recipe, table, overrides)
    assert not (tmp_path / "run").exists()


def test_the_same_keys_are_taken_where_they_count(tmp_path, table):
    toys.build(tmp_path, "classify", table, {"train.seed": 3, "data.text": "text", "data.encoding": "utf-8"})
    toys.build(tmp_path, "classify", table, {"head.solver": "gradient", "train.epochs": 3})
    toys.build(tmp_path, {"head": {"type": "classify", "other": "rest"}}, table, {"head.other": "none"})


def test_the_other_verbs_refuse_it(tmp_path, table, lines, classifier_run):
    with refused("data.dev_share"):
        toys.build(tmp_path, "classify", table, {"data.dev_share": 0.3}, dev=table)
    with refused("data.text"):
        toys.build(tmp_path, "classify", lines, {"data.text": "review"})
    with refused("train.epochs"):
        seqfw.train(toys.build(tmp_path, "classify", table), overrides={"train.epochs": 3})
    with refused("train.epochs"):
        seqfw.tune("classify", train=table, output=tmp_path / "tuned", overrides={"train.epochs": 3})
    with refused("data.label"):
        seqfw.evaluate(classifier_run, lines, overrides={"data.label": "stars"})
    for verb in (seqfw.evaluate, seqfw.review):
        with refused("data.dev_share"):
            verb(classifier_run, table, overrides={"data.dev_share": 0.3})
    with pytest.raises(SeqfwError, match="no effect without --int8"):
        seqfw.export(classifier_run, tmp_path / "model.onnx", dev=table)


@pytest.mark.parametrize("key", ["data.text", "data.label", "data.sheet", "data.decimal"])
def test_review_and_distill_refuse_a_key_that_the_reader_ignores(tmp_path, lines, classifier_run, key):
    (texts := tmp_path / "texts.txt").write_text("".join(f"a great film {number}\n" for number in range(30)))
    overrides = {key: "," if key == "data.decimal" else "review"}
    for file in (lines, texts):
        with pytest.raises(SeqfwError, match=f"{key} (has no effect|names 'review', which is not a column)"):
            seqfw.review(classifier_run, file, overrides=overrides)
    with refused(key):
        seqfw.distill(classifier_run, unlabelled=lines, output=tmp_path / "student", overrides=overrides)
    assert not (tmp_path / "student").exists()


def test_the_commands_refuse_it(tmp_path, table, classifier_run):
    for words, message in [
        (["predict", classifier_run, "great", "--set", "data.text=review"], "no effect"),
        (["predict", classifier_run, "--file", table, "--set", "data.text=reveiw"], "text, label"),
        (["evaluate", classifier_run, table, "--set", "data.text=a", "--set", "data.text=text"], "given twice"),
        (["report", classifier_run, "-o", tmp_path / "a.html", "--set", "data.text=review"], "no effect"),
    ]:
        result = toys.command(*words)
        assert result.exit_code and message in result.stderr
