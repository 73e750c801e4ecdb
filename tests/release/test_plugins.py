"""Plugins that were written for the first release train and export unchanged. Never edit those in plugins1/."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

import seqfw
import toys
from seqfw.testing import check

FROZEN, STORED = Path(__file__).with_name("plugins1"), Path(__file__).with_name("format1")
SCAFFOLDS = ["cell", "decoder", "encoder", "head", "reader", "representation"]
TOPICS = [("a late goal", "sport"), ("prices rose", "money"), ("the goal of prices", "sport|money")]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Puts each package on the path, with the entry points that pip would write."""
    for folder in FROZEN.iterdir():
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        info = tmp_path / "site" / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
        )
        points = "".join(f"{name} = {module}\n" for name, module in project["entry-points"]["seqfw"].items())
        (info / "entry_points.txt").write_text(f"[seqfw]\n{points}")
        monkeypatch.syspath_prepend(folder)
    monkeypatch.syspath_prepend(tmp_path / "site")
    forget_the_example()
    yield
    forget_the_example()


def forget_the_example():
    """Today's example and the frozen one have the same module name."""
    for name in [name for name in sys.modules if name.startswith("seqfw_extras")]:
        del sys.modules[name]


@pytest.mark.parametrize("kind", SCAFFOLDS)
def test_a_scaffold_passes_the_checks(installed, kind):
    assert len(check(kind, f"frozen-{kind}", export=False)) == (3 if kind == "reader" else 5)


@pytest.mark.parametrize(
    "overrides",
    [
        {"representation": "frozen-representation", "encoder": "frozen-encoder", "head.decoder": "frozen-decoder"},
        {"encoder.cell": "frozen-cell", "head.decoder": "chain"},
    ],
    ids=["representation-encoder-decoder", "cell-chain"],
)
def test_a_tagger_of_their_parts_trains_and_exports(installed, tmp_path, overrides):
    file = seqfw.export(toys.trained_for("tag", tmp_path, overrides), tmp_path / "model.onnx")
    [answer] = toys.load(file).predict(["Bob saw Paris."])
    assert [(entity["text"], entity["label"]) for entity in answer["entities"]] == [("Bob", "PER"), ("Paris", "LOC")]


def test_the_scaffolded_head_and_reader_train_and_export(installed, tmp_path):
    data = tmp_path / "ratings.pairs"
    data.write_text("a great film => 5\nquite dull => 1\n" * 60)
    run = toys.train(tmp_path, {"head": "frozen-head", "train": toys.QUICK | {"epochs": 6}}, data)
    file = seqfw.export(run, tmp_path / "model.onnx")
    great, dull = toys.load(file).predict(["a great film", "quite dull"])
    assert (great, dull) == ({"rating": pytest.approx(5, abs=0.5)}, {"rating": pytest.approx(1, abs=0.5)})
    assert seqfw.evaluate(file, data)["mae"] < 0.5


def test_the_example_keeps_the_name_multilabel(installed, tmp_path):
    data = toys.write_csv(tmp_path / "topics.csv", TOPICS * 40, ("text", "labels"))
    file = seqfw.export(toys.train(tmp_path, "multilabel", data), tmp_path / "topics.onnx")
    answers = toys.load(file).predict(["prices rose", "the goal of prices"])
    assert [answer["labels"] for answer in answers] == [["money", ""], ["money", "sport"]]
    assert seqfw.evaluate(file, data)["micro_f1"] == 1


def test_the_built_in_multilabel_is_reached_by_its_qualified_name(installed, tmp_path):
    data = toys.write_csv(tmp_path / "topics.csv", TOPICS * 40, ("text", "labels"))
    run = toys.train(tmp_path, "seqfw:multilabel", data)
    assert toys.load(run).predict(["prices rose"])[0]["labels"] == ["money"]
    assert "macro_f1" in seqfw.evaluate(run, data)


def test_a_run_of_the_built_in_reopens_with_it_once_the_example_is_installed(exported, request):
    run, file = exported("multilabel")
    request.getfixturevalue("installed")
    assert toys.load(run).predict(["price"])[0]["labels"] == ["money"]
    assert "macro_f1" in seqfw.evaluate(file, run.with_name("train.csv"))


@pytest.mark.parametrize("name", ["extras", "extras.onnx"])
def test_what_the_example_stored_answers_and_is_scored_as_it_was(installed, tmp_path, name):
    expected = json.loads((STORED / "extras.json").read_text())
    toys.assert_same_answers(toys.load(STORED / name).predict([text for text, _ in TOPICS]), expected)
    data = toys.write_csv(tmp_path / "topics.csv", TOPICS, ("text", "labels"))
    assert seqfw.evaluate(STORED / name, data)["micro_f1"] == 1


def test_what_the_example_stored_is_never_given_to_another_head(tmp_path):
    with pytest.raises(seqfw.SeqfwError, match=r"plugin seqfw-extras \(0.1.0\), which is not loaded"):
        seqfw.load(STORED / "extras")
    with pytest.raises(seqfw.SeqfwError, match="head 'multilabel'"):
        seqfw.evaluate(STORED / "extras.onnx", toys.write_csv(tmp_path / "topics.csv", TOPICS, ("text", "labels")))
