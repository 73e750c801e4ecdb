"""A plugin whose head has the name of a later built-in, and the run and the file that it stored in format 1."""

import json
from pathlib import Path

import pytest

import seqfw
import toys

STORED = Path(__file__).with_name("format1")
EXTRAS = [Path(__file__).with_name("extras_plugin.py")]
TOPICS = [("a late goal", "sport"), ("prices rose", "money"), ("the goal of prices", "sport|money")]


@pytest.fixture
def topics(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "plugin")
    return toys.write_csv(tmp_path / "topics.csv", TOPICS, ("text", "labels"))


def test_a_run_of_the_built_in_reopens_with_it_once_the_plugin_is_there(exported, topics):
    run, file = exported("multilabel")
    assert seqfw.load(run, plugins=EXTRAS).predict(["price"])[0]["labels"] == ["money"]
    assert "macro_f1" in seqfw.evaluate(file, run.with_name("train.csv"), plugins=EXTRAS)


@pytest.mark.parametrize("name", ["extras", "extras.onnx"])
def test_what_the_plugin_stored_answers_and_is_scored_as_it_was(topics, name):
    expected = json.loads((STORED / "extras.json").read_text())
    model = seqfw.load(STORED / name, device="cpu", threads=1, plugins=EXTRAS)
    toys.assert_same_answers(model.predict([text for text, _ in TOPICS]), expected)
    assert seqfw.evaluate(model, topics, plugins=EXTRAS)["micro_f1"] == 1


def test_what_the_plugin_stored_is_never_given_to_another_head(topics):
    with pytest.raises(seqfw.SeqfwError, match=r"plugin seqfw-extras \(0.1.0\), which is not loaded"):
        seqfw.load(STORED / "extras")
    with pytest.raises(seqfw.SeqfwError, match="head 'multilabel'"):
        seqfw.evaluate(STORED / "extras.onnx", topics)


def test_a_built_ins_file_of_format_1_is_not_given_to_a_plugin_of_its_name(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(
        "from seqfw.plugin import Registration, hookimpl\n@hookimpl\ndef seqfw_components():\n"
        "    return [Registration('head', 'classify', 'no_such_module:Head')]\n"
    )
    data = toys.write_csv(tmp_path / "test.csv", toys.reviews(30))
    assert "accuracy" in seqfw.evaluate(STORED / "classify.onnx", data, plugins=[plugin])
