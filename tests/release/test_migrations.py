"""Older runs are brought up to date as they open. test_formats.py checks their answers."""

import json
import shutil
from pathlib import Path

import pytest

import seqfw
import toys
from seqfw.migrations import OldRun
from seqfw.prediction.description import FORMAT

STORED = Path(__file__).parent

PLUGIN = """
from seqfw.plugin import Registration, hookimpl
from seqfw_plugins.parts.tokenizers.words import Words

class Mine(Words):
    class Options(Words.Options):
        best: int = 2

def migrate(run):
    run.add_options("mine", {"best": 1})
    run.add_options("classify", {"naive_bayes": 3.0})

@hookimpl
def seqfw_components():
    return [Registration("tokenizer", "mine", Mine)]

@hookimpl
def seqfw_migrations():
    return [f"{__name__}:migrate"]
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_a_trained_run_is_never_written(tmp_path, folder):
    run = shutil.copytree(STORED / folder / "classify", tmp_path / "run")
    toys.load(run)
    assert "already trained" in toys.command("train", run).stderr
    assert contents(run) == contents(STORED / folder / "classify")


def test_a_run_keeps_the_value_that_an_option_had_before_it_existed():
    spec = toys.load(STORED / "format1" / "classify").description.spec
    assert (spec["head"]["naive_bayes"], spec["representation"]["few_texts"]) == (1.0, 0)


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_a_resumed_run_is_in_todays_format(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(shutil.copytree(STORED / folder / "interrupted", tmp_path / "run"))
    seqfw.train(".", device="cpu")
    assert json.loads(Path("run.json").read_bytes())["format"] == FORMAT
    assert toys.load(".").predict(["great"])[0]["label"]


def test_an_older_run_that_resumes_is_not_scored_on_rows_that_it_may_have_learnt(tmp_path):
    run = toys.build(tmp_path, "classify-bow", toys.numbered(toys.reviews(300)), {"train.epochs": 1})
    manifest = json.loads((run / "run.json").read_bytes())
    (run / "run.json").write_text(json.dumps(manifest | {"format": 2, "status": "training"}))
    result = toys.command("train", run)
    assert "may have been learnt" in result.stderr and "accuracy" not in result.stdout


@pytest.mark.parametrize("name", ["format1/classify", "format2/linear"])
def test_training_goes_on_from_an_older_run_and_its_spec(tmp_path, name):
    old = STORED / name
    run = toys.train(tmp_path, old / "spec.toml", start_from=old)
    assert toys.accuracy(toys.load(run), toys.reviews()) > 0.9


def test_a_plugin_migrates_its_own_parts_alone(tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    run = shutil.copytree(STORED / "format1" / "classify", tmp_path / "run")
    manifest = json.loads((run / "run.json").read_bytes())
    manifest["spec"]["tokenizer"]["type"] = "mine"
    manifest["plugins"][0] |= {"name": "mine", "package": "mine.py", "version": "local"}
    (run / "run.json").write_text(json.dumps(manifest))
    spec = toys.load(run, [plugin]).description.spec
    assert (spec["tokenizer"]["best"], spec["head"]["naive_bayes"]) == (1, 1.0)


def test_parts_are_found_at_any_depth():
    spec = {"representation": {"type": "concat", "parts": [{"type": "bow"}, {"type": "seqfw:bow", "old": 1}]}}
    run = OldRun(spec, {"representation.parts.0/size": 5}, {}, frozenset())
    run.add_fitted("bow", {"size": 0})
    run.rename_option("bow", "old", "new")
    assert run.fitted == {"representation.parts.0/size": 5, "representation.parts.1/size": 0}
    assert spec["representation"]["parts"] == [{"type": "bow"}, {"type": "seqfw:bow", "new": 1}]
