"""train --from, review, tune and predict --explain."""

import json
import math
import time

import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.system.files import digest
from seqfw.workflows import tune
from seqfw_plugins.translate.task import TranslateTask

NEW = [(f"{filler} {cue}", "mixed") for filler in toys.FILLERS for cue in ("meh", "凑合")] * 2


def continued(folder, spec, earlier, data, overrides=None):
    return toys.train(folder / "new", spec, data, overrides, start_from=earlier)


@pytest.mark.parametrize("kept", [True, False], ids=["with its data", "without"])
@pytest.mark.parametrize("spec", ["classify", toys.small()], ids=["svm", "lstm"])
def test_a_run_goes_on_with_new_words_and_labels_and_stays_as_it_was(tmp_path, spec, kept):
    earlier = toys.train(tmp_path, spec)
    before = {path: digest(path) for path in earlier.iterdir()}
    if not kept:
        (tmp_path / "train.csv").unlink()
    shown = (
        []
        if kept
        else [
            (f"{filler} {cue}", label) for filler in toys.FILLERS for cue, label in [("great", "pos"), ("dull", "neg")]
        ]
    )
    model = toys.load(continued(tmp_path, spec, earlier, NEW + shown))
    assert (
        toys.accuracy(model, [("the meh", "mixed"), ("凑合", "mixed"), ("lovely film", "pos"), ("awful plot", "neg")])
        == 1
    )
    assert before == {path: digest(path) for path in earlier.iterdir()}


@pytest.mark.parametrize("head", [head for head in toys.SPECS if head != "vectors"])
def test_the_new_run_begins_with_the_earlier_answers(tmp_path, exported, head):
    earlier = exported(head)[0]
    run = toys.build(tmp_path, toys.SPECS[head], toys.data_for(head, tmp_path), start_from=earlier)
    inputs = toys.inputs_for(head)[:1]
    toys.assert_same_answers(toys.untrained(run).predict(inputs), toys.load(earlier).predict(inputs), 0.02)


def test_a_tagger_gains_a_type_and_a_translator_a_word(tmp_path, exported):
    data = toys.write_conll(tmp_path / "more.conll", ["Bob/B-PER saw/O Friday/B-DAY ./O"] * 40)
    tagger = toys.load(continued(tmp_path / "tag", toys.SPECS["tag"], exported("tag")[0], data))
    [answer] = tagger.predict(["Bob saw Friday. Ann Lee saw Paris."])
    assert [entity["label"] for entity in answer["entities"]] == ["PER", "DAY", "PER", "LOC"]
    pairs = toys.write_csv(tmp_path / "more.csv", [("1 七", "七 1")] * 40, ("source", "target"))
    run = continued(
        tmp_path / "translate", toys.SPECS["translate"], exported("translate")[0], pairs, {"train.epochs": 3}
    )
    assert [answer["text"] for answer in toys.load(run).predict(["1 七", "2 3"])] == ["七 1", "3 2"]


def test_from_refuses_its_own_folder_and_another_model(tmp_path, classifier_run):
    data = classifier_run.with_name("train.csv")
    result = toys.command(
        "train", "classify", "--from", classifier_run, "--train", data, "-o", classifier_run, "--overwrite"
    )
    assert "never changes" in result.stderr
    with pytest.raises(SeqfwError, match=r"another model: its representation\.type is tfidf"):
        toys.build(tmp_path, "classify-lstm", start_from=classifier_run)


def mislabelled(tmp_path):
    rows = list(dict(toys.reviews(200)).items())
    for row in (7, 50, 121):
        rows[row] = rows[row][0], {"pos": "neg", "neg": "pos"}[rows[row][1]]
    rows[3] = "no label here", ""
    return toys.write_csv(tmp_path / "noisy.csv", rows)


def test_review_finds_wrong_labels_that_the_model_has_learnt(tmp_path):
    data = mislabelled(tmp_path)
    run = toys.train(tmp_path, "classify", data, {"head.cost": 3.0})
    ranked = json.loads(toys.command("review", run, data, "--json").stdout)
    assert {row["row"] for row in ranked[:3]} == {7, 50, 121}
    assert all(row["label"] != row["predicted"] for row in ranked[:3]) and ranked[-1]["doubt"] < 0


def test_review_takes_a_file_too_and_a_model_judges_rows_that_it_never_saw(
    tmp_path, classifier_run, classifier_file, caplog
):
    assert {row["row"] for row in seqfw.review(classifier_file, mislabelled(tmp_path))[:3]} == {7, 50, 121}
    caplog.set_level("INFO")
    unseen = toys.write_csv(tmp_path / "two.csv", [("so great", "pos"), ("so dull", "pos")])
    assert [row["row"] for row in seqfw.review(classifier_run, unseen)] == [
        1,
        0,
    ] and "judges them itself" in caplog.text


@pytest.mark.parametrize("comma", ["", ","])
def test_review_ranks_unlabelled_texts_by_uncertainty(tmp_path, classifier_file, comma):
    texts = [f"great{comma} lovely", f"the{comma} film", f"awful{comma} dull", f"The{comma} film"]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    ranked = seqfw.review(classifier_file, tmp_path / "texts.txt")
    assert (ranked[0]["row"], ranked[0]["text"], ranked[-1]["row"]) == (1, texts[1], 3)


def test_tune_finds_the_setting_that_matters_and_trains_it(tmp_path):
    spec = {"representation": "tfidf", "head": {"type": "classify", "solver": "svm"}}
    spec["tune"] = {"head": {"cost": [0.1]}, "representation.words": [[1, 3]]}
    rows = [(f"{n}{text}", label) for n, (text, label) in enumerate(toys.bites(40))]
    result = seqfw.tune(spec, train=toys.write_csv(tmp_path / "train.csv", rows), output=tmp_path / "run", minutes=60)
    assert result["settings"]["representation.words"] == [1, 3] and result["trials"][0]["accuracy"] < 0.8
    assert toys.accuracy(toys.load(tmp_path / "run"), [("狗咬人", "usual"), ("人咬狗", "news")]) == 1


def test_tune_keeps_to_its_budget(tmp_path, monkeypatch):
    now, train_without = [time.monotonic()], tune.train_without

    def slow(*arguments):
        now[0] += 100
        return train_without(*arguments)

    monkeypatch.setattr(tune, "train_without", slow)
    monkeypatch.setattr(tune, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    data = toys.write_csv(tmp_path / "train.csv", toys.reviews())
    result = json.loads(
        toys.command("tune", "classify", "--train", data, "--minutes", 10, "-o", tmp_path / "run", "--json").stdout
    )
    assert [trial["folds"] for trial in result["trials"]] == [1, 1, 1]
    with pytest.raises(SeqfwError, match="nothing worth varying"):
        seqfw.tune(toys.small(), train=data, output=tmp_path / "other")


def test_explain_weighs_each_word_by_what_the_answer_loses_without_it(classifier_file, exported):
    model, text = toys.load(classifier_file), "the 😀 film was great"
    [answer], [without] = model.explain([text]), model.predict(["the 😀 film was"])
    odds = [math.log(each["scores"]["pos"] / each["scores"]["neg"]) for each in (answer, without)]
    assert answer["evidence"][0] == {
        "text": "great",
        "start": 15,
        "end": 20,
        "weight": pytest.approx(odds[0] - odds[1], abs=0.05),
    }
    assert model.explain([""])[0]["evidence"] == [] and model.explain(["很好"])[0]["evidence"][0]["text"] == "好"
    assert "[great](+" in toys.command("predict", classifier_file, text, "--explain").stdout
    assert "Only a label" in toys.command("predict", exported("tag")[1], text, "--explain").stderr


def test_from_is_scored_on_rows_that_neither_run_has_learnt(tmp_path):
    rows = toys.numbered(toys.reviews(240))
    earlier = toys.train(tmp_path, toys.small(epochs=1), rows)
    new = toys.numbered(NEW * 6) + rows[:100]
    run = toys.untrained(toys.build(tmp_path / "new", toys.small(), new, start_from=earlier))
    learnt = {example["text"] for model in (toys.load(earlier), run) for example in model.dataset().train}
    dev = run.dataset().dev
    assert {example["label"] for example in dev} == {"pos", "neg", "mixed"}
    assert not learnt & {example["text"] for example in dev}


def test_from_refuses_data_with_other_inputs(tmp_path, classifier_run):
    pairs = toys.write_csv(
        tmp_path / "pairs.csv", [("a", "b", "pos"), ("c", "d", "neg")], ("text", "text_pair", "label")
    )
    with pytest.raises(SeqfwError, match="takes text, and the new data has text and text_pair"):
        toys.build(tmp_path, "classify", pairs, start_from=classifier_run)


def test_an_imported_encoder_goes_on_with_pairs_and_review_says_that_it_cannot_rank_them(tmp_path, checkpoints):
    overrides = {"representation.model": str(checkpoints / "plain")}
    earlier, pairs = (
        seqfw.build("embed", output=tmp_path / "big", overrides=overrides),
        toys.data_for("embed", tmp_path),
    )
    run = continued(tmp_path, "embed", earlier, pairs, overrides | {"train.epochs": 1})
    assert toys.load(run).predict(["great"]) != toys.load(earlier).predict(["great"])
    with pytest.raises(SeqfwError, match="cannot judge one row"):
        seqfw.review(run, pairs)


def test_review_takes_a_spare_column_for_no_labels(tmp_path, classifier_run):
    data = toys.write_csv(tmp_path / "new.csv", [("great", "mail"), ("the film", "mail")], ("text", "channel"))
    assert [(row["row"], "uncertainty" in row) for row in seqfw.review(classifier_run, data)] == [(1, True), (0, True)]


def test_a_short_translation_that_is_right_is_not_doubted():
    doubts = [
        TranslateTask().doubt({"source": "1. Mai", "target": "1 May"}, {"text": text}) for text in ("1 May", "2 June")
    ]
    assert doubts[0] == 0 and doubts[1] > 0.8
