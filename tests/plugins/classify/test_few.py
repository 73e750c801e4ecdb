"""classify-few, a label for strays, and the confidence tables."""

import json
import random

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.classify.confidence import calibration, share_answered
from seqfw_plugins.classify.few.features import fourier_features, gaussian_kernel, random_frequencies
from seqfw_plugins.classify.few.kernel import fit_kernel


def few(tmp_path, checkpoints, rows, overrides=None):
    overrides = {"representation.model": str(checkpoints / "plain"), **(overrides or {})}
    return toys.train(tmp_path, "classify-few", rows, overrides)


def test_leaving_one_out_equals_fitting_without_it():
    x = torch.randn(12, 5, generator=torch.Generator().manual_seed(0)).double()
    labels, likeness = torch.arange(12) % 3, (x @ x.T / 5).exp()
    fit = fit_kernel(likeness, labels, 3, 0.3, torch.ones(12, dtype=torch.bool))
    expected = []
    for row in range(12):
        kept = np.arange(12) != row
        peer = KernelRidge(0.3, kernel="precomputed").fit(likeness[kept][:, kept], np.eye(3)[labels[kept]] - 1 / 3)
        expected.append(peer.predict(likeness[row, kept][None])[0])
    ratios = fit.held_out.numpy() / np.array(expected)
    np.testing.assert_allclose(ratios, abs(ratios[0, 0]), rtol=1e-4)  # the sharpness


def test_fourier_features_come_near_the_kernel():
    vectors = torch.nn.functional.normalize(torch.randn(50, 48, generator=torch.Generator().manual_seed(0)) + 0.5)
    features = fourier_features(vectors, random_frequencies(48))
    np.testing.assert_allclose(features @ features.T, rbf_kernel(vectors, gamma=1), atol=0.04)
    np.testing.assert_allclose(gaussian_kernel(vectors, vectors), rbf_kernel(vectors, gamma=1), atol=1e-5)


def test_a_text_is_not_judged_by_its_copy(tmp_path, checkpoints):
    generator = random.Random(0)
    texts = {" ".join(generator.choices(toys.FILLERS[:6], k=8)) for _ in range(100)}
    rows = [(text, generator.choice("ab")) for text in sorted(texts)]
    run = few(tmp_path, checkpoints, rows + [(text.upper(), label) for text, label in rows], {"head.steps": 0})
    assert toys.load(run).description.metrics["accuracy"] < 0.7


def test_it_learns_all_its_examples_is_cross_validated_and_exports(tmp_path, checkpoints):
    rows = toys.reviews(60)
    run = few(tmp_path, checkpoints, rows, {"head.other": "stray"})
    scores = json.loads((run / "evaluation.json").read_text())
    assert sum(row["examples"] for row in scores["by_label"]) == len(set(rows)) and 0.6 < scores["accuracy"] < 1
    model = toys.load(seqfw.export(run, tmp_path / "few.onnx"))
    assert toys.accuracy(model, rows) == 1 and toys.accuracy(model, toys.reviews(60, seed=1)) > 0.7


def test_it_goes_on_from_a_run_of_format_2(tmp_path, checkpoints, monkeypatch):
    (tmp_path / "ck").symlink_to(checkpoints)  # where its spec has the checkpoint
    monkeypatch.chdir(tmp_path)
    data = toys.write_csv(tmp_path / "a.csv", [*toys.reviews(40), ("paris", "city"), ("in paris", "city")])
    earlier = toys.ROOT / "tests" / "release" / "format2" / "few"
    result = toys.command("train", earlier / "spec.toml", "--from", earlier, "--train", data, "-o", tmp_path / "run")
    assert result.exit_code == 0, result.stderr
    model = toys.load(tmp_path / "run")
    assert not len(model.head.examples) and toys.accuracy(model, [*toys.reviews(40), ("paris", "city")]) > 0.9


def test_six_rows_get_no_score_and_a_lone_example_is_named(tmp_path, checkpoints, caplog):
    caplog.set_level("INFO", "seqfw")
    run = few(tmp_path, checkpoints, [*toys.reviews(5), ("paris", "city")])
    assert toys.load(run).description.metrics == {}
    assert "No score is given" in caplog.text and "only one example" in caplog.text and "'city'" in caplog.text


def test_with_no_data_it_goes_by_the_labels_names(tmp_path, checkpoints):
    overrides = {"representation.model": str(checkpoints / "plain"), "head.labels": ["great_film", "DullPlot", "paris"]}
    model = toys.load(seqfw.build("classify-few", output=tmp_path / "run", overrides=overrides))
    answers = model.predict(["dull plot", "Paris", "great film"])
    assert [answer["label"] for answer in answers] == ["DullPlot", "paris", "great_film"]
    with pytest.raises(SeqfwError, match="needs training data"):
        seqfw.build("classify-few", output=tmp_path / "other")


def described(tmp_path, checkpoints, *settings):
    words = [f"--set={setting}" for setting in (f"representation.model={checkpoints / 'plain'}", *settings)]
    return toys.command("build", "classify-few", *words, "-o", tmp_path / "run", "--overwrite")


def test_descriptions_take_the_place_of_names_and_the_answer_is_the_name(tmp_path, checkpoints):
    table = toys.write_csv(tmp_path / "d.csv", [("great film", "0"), ("dull plot", "paris")], ("Description", "label"))
    typed = "head.descriptions.0=great film", "head.descriptions.paris=dull plot"
    texts = ["great film", "dull plot", "Bob"]
    for settings in (typed, [f"head.descriptions={table}"]):
        described(tmp_path, checkpoints, *settings)
        assert [answer["label"] for answer in toys.load(tmp_path / "run").predict(texts[:2])] == ["0", "paris"]
    described(tmp_path, checkpoints, f"head.descriptions={table}", 'head.labels=["bob", "paris", "0"]')
    table.unlink()
    assert [answer["label"] for answer in toys.load(tmp_path / "run").predict(texts)] == ["0", "paris", "bob"]


def test_beside_examples_a_description_is_one_more_and_is_not_scored(tmp_path, checkpoints):
    rows, labels = toys.reviews(40), {"head.labels": ["7"], "head.steps": 0}
    run = few(tmp_path, checkpoints, rows, labels | {"head.descriptions": {"7": "Paris in France", "pos": "Bob Lee"}})
    assert [answer["label"] for answer in toys.load(run).predict(["Paris in France", "Bob Lee"])] == ["7", "pos"]
    scores = json.loads((run / "evaluation.json").read_text())
    assert sum(row["examples"] for row in scores["by_label"]) == len(set(rows))
    with pytest.raises(SeqfwError, match=r"has 'poss', which is not a label\. Did you mean 'pos'"):
        few(tmp_path / "bad", checkpoints, rows, {"head.descriptions.poss": "great"})


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        (["labels=['a', 'b']", "descriptions.c=great"], "", "has 'c', which is not a label"),
        (["descriptions.a=great", "descriptions.b= "], "", "descriptions.b: the description of 'b' is empty"),
        (["descriptions.a=great", "descriptions.b=Great"], "", "'b' has the description of 'a'"),
        (["descriptions.a=great"], "", "needs two labels or more"),
        (["descriptions.v1.0=great"], "", "A label with a dot"),
        (["descriptions=['great', 'dull']"], "", "give a file, or each label's text"),
        (["descriptions=great film"], "", "there is no file 'great film'"),
        (["descriptions=d.csv", "descriptions.a=great"], "", "and not both"),
        (["descriptions=d.csv"], "a,great\nb,dull\n", "need a header with the columns label and description"),
        (["descriptions=d.csv"], "label,description\n", "and a row for each"),
        (["descriptions=d.csv"], "label,description\na,great\na,dull\n", "line 3: 'a' is described twice"),
        (["descriptions=d.csv"], "label,description\na,great\nb,\n", "line 3: the description of 'b' is empty"),
        (["descriptions=d.csv"], "label,description\na,great\n,dull\n", "line 3: this description has no label"),
    ],
)
def test_bad_descriptions_are_refused(tmp_path, checkpoints, monkeypatch, settings, table, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text(table)
    result = described(tmp_path, checkpoints, *(f"head.{setting}" for setting in settings))
    assert result.exit_code and message in " ".join(result.stderr.split())


def test_classify_suggests_it_only_for_few_examples(tmp_path, caplog):
    toys.build(tmp_path, "classify", toys.reviews(200))
    assert "classify-few" not in caplog.text
    toys.build(tmp_path, "classify", toys.reviews(30))
    assert "classify-few" in caplog.text


def intents(count, seed=0):
    generator, words = random.Random(seed), {"pay": "card bill bank", "fly": "gate plane seat", "eat": "rice soup tea"}
    return [(" ".join(generator.choices(words[label].split(), k=5)), label) for label in list(words) * (count // 3)]


@pytest.mark.parametrize("spec", ["classify", "classify-tfidf"])
@pytest.mark.parametrize(
    "shown", [[], [("what a goal", "stray"), ("a late goal", "stray")] * 5], ids=["unseen", "seen"]
)
def test_a_text_that_fits_no_label_gets_other(tmp_path, spec, shown):
    run = toys.train(tmp_path, spec, intents(360) + shown, {"head.other": "stray"})
    test = toys.write_csv(tmp_path / "test.csv", [*intents(90, 1), ("zebra quiz", "stray"), ("", "stray")])
    scores = seqfw.evaluate(run, test)
    assert scores["other_recall"] == 1 and scores["in_scope_accuracy"] > 0.8
    for answer in toys.load(run).predict(["zebra quiz", "card bill"]):
        assert answer["score"] == max(answer["scores"].values()) and sum(answer["scores"].values()) == pytest.approx(1)


@pytest.mark.parametrize("count", [45, 150])
def test_a_network_fits_other_on_rows_that_are_too_few_for_a_score(tmp_path, count):
    run = toys.build(tmp_path, "classify-bow", intents(count), {"head.other": "stray"})
    assert seqfw.train(run) == {}
    model = toys.load(run)
    assert model.predict(["zebra quiz"])[0]["label"] == "stray"
    texts, labels = zip(*intents(90, 1), strict=True)
    given = [answer["label"] for answer in model.predict(texts)]
    assert all(ours in (label, "stray") for ours, label in zip(given, labels, strict=True))
    assert given.count("stray") < len(given) / 2


def test_calibration_and_the_share_answered():
    confidence, right = np.array([1.0, 0.9, 0.95, 0.55]), np.array([True, True, False, False])
    table, error = calibration(confidence, right)
    assert [(row["scores"], row["examples"]) for row in table] == [("0.5-0.6", 1), ("0.9-1.0", 3)]
    assert error == pytest.approx(0.25 * 0.55 + 0.75 * (0.95 - 2 / 3))
    rows = [tuple(row.values()) for row in share_answered(confidence, right)]
    assert rows == [(1, 0.55, 0.5), (0.75, 0.9, 2 / 3), (0.5, 0.95, 0.5), (0.25, 1, 1)]
