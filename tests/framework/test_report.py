"""What the report says, and which examples it shows."""

import dataclasses
import html
import logging
import random
import re

import pytest

import seqfw
import toys
from seqfw.system.logs import keeping_warnings
from seqfw.tasks import Scores
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.parts.texts import marked_text


def report(tmp_path, run, *test):
    options = [word for path in test for word in ("--test", path)]
    result = toys.command("report", run, *options, "-o", tmp_path / "report.html")
    assert result.exit_code == 0, result.stderr
    return (tmp_path / "report.html").read_text("utf-8")


def part(page, name):
    found = re.search(rf'<(\w+)[^>]* id="{name}">(.*?)</\1>', page, re.S)
    return html.unescape(found[2]) if found else ""


def flipped(rows):
    return [(text, "neg" if label == "pos" else "pos") for text, label in rows]


def test_a_good_model_gets_no_caution_and_no_advice(tmp_path, classifier_run):
    page = report(tmp_path, classifier_run)
    assert "accuracy is 100.0%" in part(page, "summary") and "recipe" not in part(page, "summary")
    assert not part(page, "cautions")


def test_the_top_says_that_the_model_loses_to_the_baseline(tmp_path, classifier_run, exported):
    test = toys.write_csv(tmp_path / "test.csv", flipped(toys.numbered(toys.reviews(40, seed=9))))
    assert "does worse than the simplest baseline, always" in part(report(tmp_path, classifier_run, test), "cautions")
    for scale, loses in ((1, False), (-1, True)):  # here, lower is better
        rows = [(f"{first} {n}", second, scale * value) for n, (first, second, value) in enumerate(toys.ratings(40))]
        test = toys.write_csv(tmp_path / "rated.csv", rows, ("text", "text_pair", "value"))
        assert ("does worse" in part(report(tmp_path, exported("regress")[0], test), "cautions")) == loses


def test_the_top_says_what_the_test_shares_with_the_training_data(tmp_path, classifier_run):
    copy = tmp_path / "copy.csv"
    copy.write_bytes((classifier_run.parent / "train.csv").read_bytes())
    assert "copy.csv is the training file" in part(report(tmp_path, classifier_run, copy), "cautions")
    mixed = toys.write_csv(tmp_path / "mixed.csv", toys.reviews()[:5] + toys.numbered(toys.reviews(30, seed=9)))
    assert "5 of the 35 test examples are in the training" in part(report(tmp_path, classifier_run, mixed), "cautions")


def test_the_top_has_the_warnings_of_training_and_of_scoring(tmp_path):
    generator = random.Random(0)
    rows = [(f"text {number}", generator.choice(["a", "b"])) for number in range(60)]
    dev = toys.write_csv(tmp_path / "dev.csv", rows[:3] + [(f"other {n}", "ab"[n % 2]) for n in range(30)])
    run = toys.train(tmp_path, "classify", rows, dev=dev)
    cautions = part(report(tmp_path, run, toys.write_csv(tmp_path / "test.csv", [("new", "c")])), "cautions")
    assert cautions.count("In training: 3 of 33 dev texts are training texts too") == 1
    assert "In training: The model has learnt little or nothing" in cautions
    assert "Labels that the training data lacks count as wrong: c." in cautions


def test_a_warning_that_is_kept_is_still_printed(capsys, monkeypatch):
    logger, kept = logging.getLogger("seqfw.kept"), []
    monkeypatch.setattr(logger, "propagate", False)  # as in a program that has set up no logging
    with keeping_warnings(kept):
        logger.warning("Take %s.", "care")
    logger.warning("Later.")
    assert kept == ["Take care."] and capsys.readouterr().err == "Take care.\nLater.\n"


def test_each_label_keeps_its_mistakes_and_a_cut_is_counted():
    rows = [{"text": str(n), "labels": ["common"]} for n in range(50)] + [{"text": "last", "labels": ["rare"]}]
    stored = Scores({"accuracy": 0.5}, {"mistakes": rows}).json()
    assert [row["text"] for row in stored["mistakes"]] == [*map(str, range(20)), "last"]
    assert {row.get("label"): row["count"] for row in stored["totals"]} == {None: 51, "common": 50, "rare": 1}


def test_each_label_leads_to_its_mistakes(tmp_path, classifier_run):
    rows = [*flipped(toys.numbered(toys.reviews(30, seed=9))), ("the plot", "rare")]
    page = report(tmp_path, classifier_run, toys.write_csv(tmp_path / "test.csv", rows))
    [anchor] = re.findall(r'<a href="#([\w-]+)">rare</a>', page)
    assert "the plot" in part(page, anchor) and "11 more are not shown" in page


@pytest.mark.parametrize(
    ("head", "shown"),
    [
        ("translate", r"<dt>true</dt> <dd[^>]*>(\d \d[ \d]*)</dd></div><div><dt>answered</dt> <dd[^>]*>\1<"),
        ("regress", "Answers beside the true values"),
        ("qa", r'<b>What has \w+\?</b>.*<mark class="gold predicted">[^<]+</mark>'),
        ("lm", r"<dt>true</dt> <dd[^>]*> \w.*<dt>answered</dt>"),
        ("forecast", ">interval<"),
    ],
)
def test_each_task_shows_its_answers_beside_the_true_ones(tmp_path, exported, head, shown):
    test = [toys.data_for(head, tmp_path)] if head == "regress" else []  # it has too few rows for a dev score
    assert re.search(shown, report(tmp_path, exported(head)[0], *test))


def test_a_mistaken_entity_is_marked_in_its_sentence(tmp_path, exported):
    test = toys.write_jsonl(tmp_path / "test.jsonl", [{"text": "Bob saw Paris [sic]", "spans": [[0, 7, "PER"]]}])
    page = report(tmp_path, exported("tag")[0], test)
    assert '<mark class="gold predicted">Bob</mark><mark class="gold"> saw</mark> Paris [sic]' in page
    assert 'Bob saw <mark class="predicted">Paris</mark> [sic]' in page


def test_marks_follow_a_text_that_is_cut():
    text = "x" * 5000 + "true" + "y" * 50 + "answer" + "z" * 5000
    shown = marked_text(text, [(5000, 5004)], [(5054, 5060)])
    assert [shown["text"][start:end] for [[start, end]] in shown["marks"].values()] == ["true", "answer"]
    far = marked_text(text, [(0, 3)], [(5054, 5060)])
    assert len(far["text"]) < 300 and far["marks"] == {"gold": [], "predicted": [[121, 127]]}


def test_the_margin_ignores_the_order_of_rows_and_is_about_the_binomial_one():
    generator = random.Random(0)
    pairs = [
        ({"text": f"text {n}", "label": "a"}, {"label": label, "score": 1, "scores": {"a": 1, "b": 0}})
        for n, label in enumerate(generator.choices("ab", [4, 1], k=1000))
    ]
    margins = {
        ClassifyTask().score_with_baseline(*zip(*order, strict=True)).tables["significance"][0]["margin"]
        for order in (pairs, pairs[::-1], sorted(pairs, key=lambda pair: pair[1]["label"]))
    }
    assert list(margins) == [pytest.approx(1.96 * (0.8 * 0.2 / 1000) ** 0.5, rel=0.3)]


def test_the_advice_fits_the_amount_of_data_and_the_model(classifier_run):
    model, task = seqfw.load(classifier_run).description, ClassifyTask()
    assert "classify-few" in task.advice_for(model, 40) and "classify-pretrained" in task.advice_for(model, 4000)
    assert not task.advice_for(dataclasses.replace(model, sources={"a/checkpoint": "1"}), 40)
