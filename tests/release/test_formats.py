"""Runs and files of every released format must open, and answer as they did. Never write the stored ones again."""

import json
import shutil
from pathlib import Path

import pytest

import seqfw
import toys
from seqfw import SeqfwError

STORED = Path(__file__).parent
FORMATS = ["format1", "format2"]
CASES = {
    f"{folder}/{name}": case
    for folder in FORMATS
    for name, case in json.loads((STORED / folder / "answers.json").read_text("utf-8")).items()
}


@pytest.mark.parametrize("name", CASES)
def test_a_stored_model_answers_as_it_did(name):
    toys.assert_same_answers(toys.load(STORED / name).predict(CASES[name]["inputs"]), CASES[name]["answers"])


@pytest.mark.exports
@pytest.mark.parametrize("name", [name for name in CASES if (STORED / name).is_dir()])
def test_a_stored_run_exports(tmp_path, name):
    file = seqfw.export(STORED / name, tmp_path / "model.onnx")
    toys.assert_same_answers(toys.load(file).predict(CASES[name]["inputs"]), CASES[name]["answers"])


@pytest.mark.parametrize("folder", FORMATS)
def test_a_stored_checkpoint_resumes(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(shutil.copytree(STORED / folder / "interrupted", tmp_path / "run"))
    assert "Resuming" in toys.command("train", ".").stderr
    assert [row["epoch"] for row in toys.read_jsonl(tmp_path / "run" / "metrics.jsonl")] == [1, 2, 3]


def test_a_transformer_resumes_although_its_weights_have_new_names(tmp_path):
    run = shutil.copytree(STORED / "format2" / "interrupted-transformer", tmp_path / "run")
    assert "the optimizer starts anew" in toys.command("train", run).stderr
    first, second, third = (row["loss"] for row in toys.read_jsonl(run / "metrics.jsonl"))
    assert first > second > third


def test_a_run_of_a_newer_format_asks_for_a_newer_seqfw(tmp_path):
    manifest = shutil.copytree(STORED / "format1" / "classify", tmp_path / "run") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format": 99}))
    with pytest.raises(SeqfwError, match=r"format 99.*Upgrade seqfw"):
        seqfw.load(tmp_path / "run")
