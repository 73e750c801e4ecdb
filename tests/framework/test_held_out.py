"""Scores that do not flatter: what is held out, what a score is called, and what is undefined."""

import json
import math
import random
import subprocess
import sys

import numpy as np
import pytest

import seqfw
import toys
from seqfw.data import DataOptions, grouped_folds, text_key
from seqfw.data.splits import grouped_split
from seqfw.system.strict_json import to_json
from seqfw.workflows.folds import assign_folds
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.embed.task import EmbedTask
from seqfw_plugins.lm.task import LanguageModelTask
from seqfw_plugins.multilabel.task import MultilabelTask
from seqfw_plugins.parts.metrics import precision_recall_f1
from seqfw_plugins.qa.task import QaTask
from seqfw_plugins.regress.task import RegressTask
from seqfw_plugins.tag.task import TagTask
from seqfw_plugins.translate.task import TranslateTask

OPTIONS = DataOptions(reader=None)
SPELLINGS = ["café {}", "CAFÉ {}", " café\t {}", "cafe\u0301 {}", "ｃａｆé {}"]
TASKS = [ClassifyTask(), MultilabelTask(), RegressTask(), TagTask(), EmbedTask(), QaTask(), TranslateTask()]


def copies(count):
    """Each text in five spellings, whose other fields differ."""
    rows = [(number, form.format(number)) for number in range(count) for form in SPELLINGS]
    random.Random(0).shuffle(rows)
    return [
        {"number": number, "text": text, "source": text, "context": text, "label": "ab"[row % 2], "target": str(row)}
        for row, (number, text) in enumerate(rows)
    ]


def numbers(examples):
    return {example["number"] for example in examples}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: type(task).__name__)
def test_equal_texts_stay_on_one_side(task):
    examples = copies(400)
    train, dev = task.split(examples, OPTIONS, 0)
    assert len(dev) == pytest.approx(200, abs=5) and len(train) + len(dev) == 2000
    assert not numbers(train) & numbers(dev)
    folds = assign_folds(task, examples, 5, 0)
    assert [len(numbers(examples[row] for row in fold)) for fold in folds] == [80] * 5


@pytest.mark.parametrize("task", [*TASKS, LanguageModelTask()], ids=lambda task: type(task).__name__)
def test_a_handful_is_not_held_out(task):
    examples = [{"text": f"a {n}", "source": f"a {n}", "context": f"a {n}", "label": "a"} for n in range(100)]
    for given in (examples, examples * 5):
        assert task.split(given, OPTIONS, 0) == (given, [])


def test_the_end_of_a_text_is_scored_without_its_repeats():
    lines = [{"text": f"line {n if n % 2 else 0}"} for n in range(600)]
    assert LanguageModelTask().split(lines, OPTIONS, 0) == (lines[:540], lines[541::2])


def test_no_label_is_lost_and_no_text_swamps_the_dev_data():
    examples = [{"text": f"a {n}", "label": "a"} for n in range(300)] + [{"text": "thanks", "label": "a"}] * 900
    examples += [{"text": f"a {n}", "label": f"rare {n}"} for n in range(5)]
    for seed in range(30):
        train, dev = ClassifyTask().split(examples, OPTIONS, seed)
        assert len({example["label"] for example in train}) == 6 and 20 <= len(dev) < 40


def test_a_plugins_own_split_keeps_copies_together():
    train, dev = grouped_split(
        [{"number": n % 400, "text": f"a {n % 400}"} for n in range(2000)], OPTIONS, 0, lambda row: row["text"]
    )
    assert len(dev) == 200 and not numbers(train) & numbers(dev)


def test_folds_spread_each_stratum():
    strata = np.arange(100) < 10
    assert [strata[fold].sum() for fold in grouped_folds(np.arange(100), 5, 0, strata)] == [2] * 5


def test_another_process_has_the_same_keys():
    code = "from seqfw.data import text_key; print(text_key(['a b', 'c']))"
    assert (
        int(subprocess.check_output([sys.executable, "-c", code])) == text_key(["A  b", "c"]) != text_key(["a", "bc"])
    )


def test_random_labels_given_five_times_score_as_chance_and_the_model_knows_it(tmp_path):
    generator = random.Random(0)
    texts = [" ".join(f"w{generator.randrange(3000)}" for _ in range(8)) for _ in range(600)]
    rows = [(text, generator.choice("ab")) for text in texts[:400]] * 5
    model = toys.load(toys.train(tmp_path, "classify", rows))
    assert 0.3 < model.description.metrics["accuracy"] < 0.7
    assert model.description.measured_against == "held-out rows"
    assert np.mean([answer["score"] for answer in model.predict(texts[400:])]) < 0.65


def test_a_tagger_of_100_sentences_learns_them_all_and_has_no_score(tmp_path):
    data = toys.write_conll(tmp_path / "a.conll", [f"Bob/B-PER saw/O {n}/O" for n in range(100)])
    model = toys.load(toys.train(tmp_path, toys.SPECS["tag"], data, {"train.epochs": 1}))
    assert model.description.metrics == {} and len(model.dataset().train) == 100
    assert not any(row.get("dev") for row in toys.read_jsonl(tmp_path / "run" / "metrics.jsonl"))


@pytest.mark.parametrize(("new", "against"), [(30, "a dev file"), (10, "")])
def test_a_dev_file_is_scored_without_the_training_texts(tmp_path, new, against):
    fresh = [(f"great {n}", "neg") for n in range(new)]
    dev = toys.write_csv(tmp_path / "dev.csv", toys.reviews() + fresh)
    described = toys.load(toys.train(tmp_path, "classify", dev=dev)).description
    assert (described.measured_against, described.metrics.get("accuracy")) == (against, 0 if against else None)


def test_what_is_undefined_is_null(tmp_path, exported):
    rows = [(first, second, 5) for first, second, _ in toys.ratings(30)]
    data = toys.write_csv(tmp_path / "flat.csv", rows, ("text", "text_pair", "value"))
    run, file = exported("regress")
    for words in (["evaluate", file, data], ["compare", file, "--test", data]):
        printed = toys.command(*words, "--json").stdout
        json.loads(printed, parse_constant=pytest.fail)
        assert '"pearson": null, "spearman": null' in printed
        assert "undefined" in toys.command(*words).stdout
    assert seqfw.evaluate(file, data)["pearson"] is None
    toys.command("report", run, "--test", data, "-o", tmp_path / "report.html")
    assert "pearson</dt><dd>undefined" in (tmp_path / "report.html").read_text("utf-8")
    assert to_json([precision_recall_f1(0, 0, 2), math.inf]) == (
        '[{"precision": null, "recall": 0.0, "f1": 0.0}, "Infinity"]'
    )


def test_an_undefined_dev_metric_does_not_stop_training(tmp_path):
    rows = [(f"a {n}", f"b {n}", 1) for n in range(30)]
    dev = toys.write_csv(tmp_path / "dev.csv", rows, ("text", "text_pair", "value"))
    run = toys.train(tmp_path, toys.SPECS["embed"], toys.data_for("embed", tmp_path), dev=dev)
    assert toys.load(run).description.metrics["spearman"] is None
    assert not any("NaN" in path.read_text("utf-8") for path in run.glob("*.json*"))
    toys.command("report", run, "-o", tmp_path / "report.html")
    assert "spearman is undefined" in (tmp_path / "report.html").read_text("utf-8")


def test_thresholds_are_not_scored_on_the_rows_that_chose_them(tmp_path):
    generator = random.Random(0)
    labels = [f"l{n}" for n in range(30)]
    rows = [(" ".join(generator.choices(toys.FILLERS, k=9)), generator.choice(labels)) for _ in range(260)]
    train = toys.write_csv(tmp_path / "train.csv", rows[:200], ("text", "labels"))
    dev = toys.write_csv(tmp_path / "dev.csv", rows[200:], ("text", "labels"))
    run = toys.train(tmp_path, toys.SPECS["multilabel"], train, {"train.epochs": 1}, dev=dev)
    assert toys.load(run).description.metrics["micro_f1"] < 0.1 < seqfw.evaluate(run, dev)["micro_f1"]
