import json
import math

import pytest
from sklearn.metrics import accuracy_score, f1_score

import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.classify.task import ClassifyTask

NARROW = {"representation.dim": 16, "train.epochs": 4, "train.learning_rate": 0.03, "train.precision": "fp32"}
RECIPES = {
    "classify": {},
    **{f"classify-{name}": {} for name in ("onehot", "bow", "tfidf")},
    **{f"classify-{name}": NARROW | {"encoder.hidden": 16} for name in ("rnn", "lstm", "gru")},
    "classify-cnn": NARROW | {"encoder.filters": 8},
}


def assert_learnt(run):
    model = toys.load(run)
    assert toys.accuracy(model, toys.reviews(60, seed=1)) >= 0.9
    together = model.predict(toys.ODD_TEXTS)
    assert all(math.isclose(sum(answer["scores"].values()), 1, abs_tol=1e-5) for answer in together)
    toys.assert_same_answers([model.predict([text])[0] for text in toys.ODD_TEXTS], together)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_learns(tmp_path, recipe):
    assert_learnt(toys.train(tmp_path, recipe, overrides=RECIPES[recipe]))


@pytest.mark.parametrize("pooling", ["last", "mean", "max", "attention"])
def test_a_pooling_learns(tmp_path, pooling):
    assert_learnt(toys.train(tmp_path, toys.small("gru", pooling=pooling, bidirectional=True)))


@pytest.mark.parametrize(("spec", "expected"), [("classify-bow", 0.5), (toys.small("rnn", pooling="last"), 1)])
def test_a_recurrent_model_sees_the_order_that_a_bag_loses(tmp_path, spec, expected):
    model = toys.load(toys.train(tmp_path, spec, toys.bites()))
    assert toys.accuracy(model, [("狗咬人", "usual"), ("人咬狗", "news")]) == expected


@pytest.mark.parametrize(
    "rows",
    [
        [("good", "pos"), ("bad", "neg")],
        [("a", "0"), ("b", "1"), ("c", "2")] * 8 + [("d", "seen once")],
    ],
    ids=["two rows", "a rare label"],
)
def test_the_recommended_recipe_fits_very_little_data(tmp_path, rows):
    assert toys.accuracy(toys.load(toys.train(tmp_path, "classify", rows)), rows[:3]) == 1


def test_metrics_equal_scikit_learn():
    gold, predicted = "aaaabbbccd", "aaabbbcace"
    answers = [{"label": label, "score": 0.5, "scores": dict.fromkeys("abce", 0.25)} for label in predicted]
    scores = ClassifyTask().score([{"text": "", "label": label} for label in gold], answers)
    pair = list(gold), list(predicted)
    assert scores.metrics == pytest.approx(
        {"accuracy": accuracy_score(*pair), "macro_f1": f1_score(*pair, average="macro"), "calibration_error": 0.1}
    )
    assert [row["f1"] for row in scores.tables["by_label"]] == pytest.approx(f1_score(*pair, average=None))
    assert {row["gold"] + row["predicted"] for row in scores.tables["confusions"]} == {"ab", "bc", "ca", "de"}


def test_a_file_sorted_by_label_gets_a_stratified_dev_split(tmp_path):
    rows = [(f"text {label}{n}", label) for label, count in [("a", 210), ("b", 60), ("c", 30)] for n in range(count)]
    run = toys.train(tmp_path, "classify-bow", rows, {"train.epochs": 1})
    by_label = json.loads((run / "evaluation.json").read_bytes())["by_label"]
    assert {row["label"]: row["examples"] for row in by_label} == {"a": 21, "b": 6, "c": 3}


def test_a_label_that_training_lacks_counts_as_wrong(tmp_path, classifier_run, caplog):
    test = toys.write_csv(tmp_path / "test.csv", [("great film", "pos"), ("the film", "mixed")])
    assert seqfw.evaluate(classifier_run, test)["accuracy"] == 0.5
    assert "count as wrong: mixed" in caplog.text


def test_one_label_is_refused(tmp_path):
    with pytest.raises(SeqfwError, match="only one label, 'pos'"):
        toys.build(tmp_path, "classify", [(text, "pos") for text, _ in toys.reviews()])


@pytest.mark.parametrize(
    ("recipe", "overrides", "message"),
    [
        ("classify-lstm", {"representation.type": "tfidf"}, "'tfidf' gives one vector.*encoder 'recurrent'"),
        ("classify", {"representation.type": "embedding"}, "head.solver=svm.*'embedding'"),
        ("classify-bow", {"representation": {"type": "concat", "parts": ["bow", "embedding"]}}, "'bow'.*'emb"),
        ("classify-bow", {"tokenizer.type": "none"}, "'classify' needs a tokenizer"),
    ],
)
def test_parts_that_do_not_fit_are_refused_by_build(tmp_path, recipe, overrides, message):
    with pytest.raises(SeqfwError, match=message):
        toys.build(tmp_path, recipe, overrides=overrides)
    assert [path.name for path in tmp_path.iterdir()] == ["train.csv"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["joy", "love", "joy,love", "love#joy"] * 20, "2 labels are made of others"), (range(60), "column of ids")],
)
def test_labels_that_look_wrong_for_the_task_get_a_warning(tmp_path, caplog, labels, message):
    toys.build(tmp_path, "classify", [(f"text {number}", label) for number, label in enumerate(labels)])
    assert message in caplog.text


@pytest.mark.parametrize("spec", ["classify", "classify-tfidf"])
def test_balance_gives_a_doubtful_text_to_the_rare_label(tmp_path, spec):
    rows = [("plain", "usual")] * 270 + [("odd", "usual")] * 30 + [("odd", "rare")] * 15
    for balance, expected in ((0.0, "usual"), (1.0, "rare")):
        run = toys.train(tmp_path / expected, spec, rows, {"head.balance": balance, "data.dev_share": 0})
        assert [answer["label"] for answer in toys.load(run).predict(["plain", "odd"])] == ["usual", expected]


@pytest.mark.parametrize("copies", [1, 3])
def test_one_known_phrase_does_not_make_a_stray_sure(tmp_path, copies):
    tickets = toys.ROOT / "examples" / "tickets"
    header, *rows = (tickets / "train.csv").read_text("utf-8").splitlines()
    (data := tmp_path / "train.csv").write_text("\n".join([header, *rows * copies]), "utf-8")
    run = toys.train(tmp_path, "classify", data, {"head.other": "unknown"})
    *cued, stray = toys.load(run).predict(["Tell me a joke", "Twelve moons circle a refund", "Which planet has moons?"])
    assert all(answer["score"] < 0.8 for answer in cued) and stray["label"] == "unknown"
    assert seqfw.evaluate(run, tickets / "test.csv")["accuracy"] > 0.8
