"""Several labels, numbers, and pairs."""

import json
import random

import httpx
import numpy as np
import pytest
import torch
from scipy import stats
from sklearn import metrics

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.interfaces import Sparse
from seqfw_plugins.multilabel.task import MultilabelTask
from seqfw_plugins.multilabel.thresholds import fit_thresholds
from seqfw_plugins.parts.pair_features import pair_features, pair_size
from seqfw_plugins.regress.task import RegressTask


def matches(count, seed=0):
    """Pairs of which only a comparison tells the label."""
    generator = random.Random(seed)
    for number in range(count):
        words = [f"w{n}" for n in generator.sample(range(40), 4)]
        yield (
            " ".join(words[:2]),
            " ".join(words[2:] if number % 2 else words[1::-1]),
            "other" if number % 2 else "same",
        )


def test_several_labels_go_from_a_table_to_a_served_file(exported):
    with toys.serving(exported("multilabel")[1]) as (_, address):
        answers = httpx.post(f"{address}/predict", json={"inputs": ["goal 雨", "price", "the"]}).json()["outputs"]
    assert [answer["labels"] for answer in answers] == [["sport", "weather"], ["money"], []]
    assert list(answers[0]["scores"]) == ["money", "sport", "weather"]
    assert toys.command("predict", exported("multilabel")[1], "goal 雨", "the").stdout == "sport, weather\n\n"


def test_a_number_for_a_pair_goes_from_a_table_to_a_served_file(tmp_path, exported):
    file, pairs = exported("regress")[1], [["great", "lovely"], {"text": "dull", "text_pair": "好"}, ["awful", "dull"]]
    with toys.serving(file) as (_, address):
        answers = httpx.post(f"{address}/predict", json={"inputs": pairs}).json()["outputs"]
        assert httpx.post(f"{address}/predict", json={"inputs": ["great"]}).status_code == 422
    assert [answer["value"] for answer in answers] == pytest.approx([2000, 1000, 0], abs=400)
    table = toys.write_csv(tmp_path / "pairs.csv", [("lovely", "great")], ("text_pair", "text"))
    for words in (["great", "--text-pair", "lovely"], ["--file", table]):
        assert float(toys.command("predict", file, *words).stdout) == pytest.approx(answers[0]["value"])


@pytest.mark.parametrize(("head", "metric"), [("multilabel", "micro_f1"), ("regress", "pearson")])
def test_the_recommended_recipes_learn(tmp_path, head, metric):
    rows, header = {
        "multilabel": (toys.topics(500), ("text", "labels")),
        "regress": (toys.ratings(300), ("text", "text_pair", "value")),
    }[head]
    run = toys.train(tmp_path, head, toys.write_csv(tmp_path / "train.csv", rows, header))
    assert json.loads((run / "run.json").read_text())["metrics"][metric] > 0.9


@pytest.mark.parametrize("exported", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_linear_model_compares_a_pair(tmp_path, exported):
    data = toys.write_csv(tmp_path / "pairs.csv", matches(200), ("a", "b", "label"))
    run = toys.train(tmp_path, "classify", data, {"data.text": "a", "data.text_pair": "b"})
    file = seqfw.export(run, tmp_path / "pairs.onnx") if exported else run
    assert (
        seqfw.evaluate(file, toys.write_csv(tmp_path / "new.csv", matches(60, 1), ("a", "b", "label")))["accuracy"]
        > 0.95
    )
    with pytest.raises(SeqfwError, match=r"data.text_pair names 'b'"):
        seqfw.evaluate(file, toys.write_csv(tmp_path / "single.csv", toys.reviews(4), ("a", "label")))


def test_a_pair_is_read_where_the_data_has_one_unless_it_is_none(tmp_path):
    data = toys.write_csv(tmp_path / "pairs.csv", matches(20), ("text", "Text_Pair", "label"))
    for overrides, expected in [({}, ["text", "text_pair"]), ({"data.text_pair": "none"}, ["text"])]:
        run = toys.untrained(toys.build(tmp_path, toys.small(), data, overrides))
        assert [item.name for item in run.description.inputs] == expected
    with pytest.raises(SeqfwError, match="text_pair"):
        toys.build(tmp_path, toys.small(), data, dev=toys.write_csv(tmp_path / "dev.csv", toys.reviews(4)))


def test_sparse_pair_features_compare_as_dense_vectors_would():
    u = Sparse(torch.tensor([[4, 2, 2, 0]]), torch.tensor([[0.6, 0.8, 0.0, 0.0]]))
    v = Sparse(torch.tensor([[2, 1, 0]]), torch.tensor([[0.28, 0.96, 0.0]]))
    dense = torch.zeros(1, pair_size(5, True)).scatter_add(1, *pair_features(u, v, 5))[0]
    a, b = (torch.zeros(1, 5).scatter_add(1, *side)[0] for side in (u, v))
    blocks = [0.3 * a, 0.3 * b, 0.5 * (a - b).abs(), 0.5 * a.minimum(b), torch.tensor([a @ b, 0.28**2, 0.28**2])]
    torch.testing.assert_close(dense, torch.cat(blocks))


def test_each_label_gets_a_threshold_of_its_own():
    scores = np.array([[0.3, 0.9, 0.2], [0.2, 0.8, 0.1], [0.1, 0.7, 0.1], [0.1, 0.6, 0.1]])
    wanted = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]], bool)
    assert fit_thresholds(scores, wanted).tolist() == pytest.approx([0.15, 0.85, 0.5])


def test_a_threshold_that_is_set_is_kept(tmp_path):
    run = toys.trained_for("multilabel", tmp_path, {"head.threshold": 0.25, "train.epochs": 1})
    assert toys.load(run).head.thresholds.tolist() == [0.25] * 3


def test_metrics_equal_scikit_learn_and_scipy():
    generator = np.random.default_rng(0)
    gold, chosen = generator.random((2, 50, 4)) < 0.3
    examples = [{"text": "", "labels": [str(n) for n in np.flatnonzero(row)]} for row in gold]
    answers = [
        {"labels": [str(n) for n in np.flatnonzero(row)], "scores": dict.fromkeys("0123", 0.5)} for row in chosen
    ]
    found = MultilabelTask().score(examples, answers).metrics
    for mean in ("micro", "macro"):
        assert found[f"{mean}_f1"] == pytest.approx(metrics.f1_score(gold, chosen, average=mean))
    a, b = generator.integers(5, size=(2, 50)).astype(float)
    found = RegressTask().score([{"text": "", "value": x} for x in a], [{"value": x} for x in b]).metrics
    errors = {"mae": metrics.mean_absolute_error(a, b), "rmse": metrics.root_mean_squared_error(a, b)}
    assert found == pytest.approx(errors | {"pearson": stats.pearsonr(a, b)[0], "spearman": stats.spearmanr(a, b)[0]})


@pytest.mark.parametrize(
    ("head", "content", "message"),
    [
        ("regress", "text,value\na,2\nb,2\n", "Every value.* is 2"),
        ("regress", "text,value\na,2\nb,high\n", "line 3: 'high' is not a number"),
        ("multilabel", "text,labels\na,\nb,\n", "No training example has a label"),
        ("multilabel", "text,x,y\n" + "a,1,0\n" * 9 + "b,0,-1\n", "line 11: .*'y' holds '-1'"),
    ],
)
def test_bad_data_is_refused(tmp_path, head, content, message):
    (tmp_path / "data.csv").write_text(content)
    with pytest.raises(SeqfwError, match=message):
        toys.build(tmp_path, head, tmp_path / "data.csv")
