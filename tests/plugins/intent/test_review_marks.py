"""`review` of marked texts, for a tagger and for intents."""

import csv

import pandas as pd
import pytest

import seqfw
import toys
from seqfw.data.reading import read_examples
from seqfw.spec import load_spec

PLANTED = {
    2: ("fly to Paris 2", "travel"),
    41: ("ring [Bob](city) in [Oslo](city) 41", "call"),
    90: ("[call Ann Lee](person) 90", "call"),
}


@pytest.fixture(scope="module", params=["tag", "intent"])
def head(request):
    return request.param


@pytest.fixture(scope="module")
def run(once, head):
    def train(folder):
        toys.train(folder, toys.SPECS[head], toys.data_for("intent", folder))

    return once(f"marked-{head}", train) / "run"


def examples_in(path, head):
    spec = load_spec(head, {}, toys.registry())
    found = read_examples([path], spec.task.fields, spec.data, toys.registry())
    return [tuple(example[field.name] for field in spec.task.fields) for example in found]


def test_wrong_marks_come_first_though_they_were_learnt_and_the_sheet_holds_the_same_examples(tmp_path, head):
    planted = PLANTED | ({12: ("fly to [Paris](city) 12", "call")} if head == "intent" else {})
    rows = [planted.get(number, row) for number, row in enumerate(toys.numbered(toys.REQUESTS * 24))]
    data = toys.write_csv(tmp_path / "a.csv", [*rows, (r"call \[x\](y) [Bob](person)", "call")])
    ranked = seqfw.review(toys.train(tmp_path, toys.SPECS[head], data), data, output=tmp_path / "check.xlsx")
    first = {row["row"]: row for row in ranked[: len(planted) + 1]}
    assert first.keys() >= planted.keys()
    assert (first[2]["text"], first[2]["predicted"]) == ("fly to Paris 2", "fly to [Paris](city) 2")
    assert head == "tag" or (first[12]["label"], first[12]["predicted_label"]) == ("call", "travel")
    assert sorted(examples_in(tmp_path / "check.xlsx", head)) == sorted(examples_in(data, head))


@pytest.mark.parametrize("name", ["texts.txt", "texts.csv"])
def test_texts_with_no_marks_get_the_models_guess_typed_in(tmp_path, run, head, name):
    (texts := tmp_path / name).write_text("text\n" * name.endswith("csv") + "fly to Paris 1\nBob Paris zzqx Lee\n")
    assert toys.command("review", run, texts, "-o", tmp_path / "next.csv").exit_code == 0
    odd, plain = csv.DictReader((tmp_path / "next.csv").read_text().splitlines())
    assert (odd["row"], plain["text"]) == ("1", "fly to [Paris](city) 1")
    label = ["travel"] * (head == "intent")
    assert examples_in(tmp_path / "next.csv", head)[1] == ("fly to Paris 1", *label, [(7, 12, "city")])
    assert "fly to [Paris](city) 1" in toys.command("review", run, texts).stdout


def test_a_label_that_is_given_stays_where_only_marks_are_missing(tmp_path, run, head):
    [row] = seqfw.review(run, toys.write_csv(tmp_path / "a.csv", [("fly to Paris 1", "call")]), marks=True)
    assert (row["text"], row.get("label")) == ("fly to [Paris](city) 1", "call" if head == "intent" else None)


@pytest.mark.parametrize("head", ["tag"], indirect=True)
def test_marked_lines_of_text_are_judged(tmp_path, run):
    (tmp_path / "a.txt").write_text("fly to [Paris](city) 900\nfly to [Paris](person) 901\n")
    assert [(row["line"], row["doubt"] > 0.5) for row in seqfw.review(run, tmp_path / "a.txt")] == [(2, 1), (1, 0)]


@pytest.mark.parametrize(("name", "reason"), [("a.csv", "is an input"), ("a.pdf", "must end in")])
def test_an_output_is_refused_before_any_work(tmp_path, run, name, reason):
    data = toys.write_csv(tmp_path / "a.csv", toys.REQUESTS)
    with pytest.raises(seqfw.SeqfwError, match=reason):
        seqfw.review(run, data, output=tmp_path / name)


def test_a_classifiers_guesses_can_be_trained_on_too(tmp_path, classifier_run):
    (tmp_path / "a.txt").write_text("great film\nzzqx\nawful plot\n")
    seqfw.review(classifier_run, tmp_path / "a.txt", output=tmp_path / "next.csv")
    rows = list(csv.DictReader((tmp_path / "next.csv").read_text().splitlines()))
    assert {(row["text"], row["label"]) for row in rows[1:]} == {("great film", "pos"), ("awful plot", "neg")}


@pytest.mark.parametrize("head", ["intent"], indirect=True)
def test_records_with_no_key_for_spans_keep_their_labels(tmp_path, run):
    records = [{"text": "fly to Paris 1", "label": "call"}]
    for data in (toys.write_jsonl(tmp_path / "a.jsonl", records), pd.DataFrame(records)):
        [row] = seqfw.review(run, data, marks=True)
        assert (row["text"], row["label"]) == ("fly to [Paris](city) 1", "call")
