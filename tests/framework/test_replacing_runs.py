"""A run is replaced whole, and only what seqfw wrote is removed."""

import json
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.training import storage
from seqfw.training.step import Stepper

pytestmark = pytest.mark.long

QUICK = {"train.epochs": 2}
OLD = toys.reviews(40)
NEW = [(f"{text} zebra", label.upper()) for text, label in toys.reviews(40, seed=1)]


def answers(run):
    return toys.load(run).predict(["a great film", "dull"])


def build(run, rows, **options):
    return seqfw.build("classify-bow", train=rows, output=run, overrides=QUICK, **options)


def replace(run):
    seqfw.train(build(run, NEW, overwrite=True), device="cpu", threads=1)


def names(run):
    return sorted(path.relative_to(run).as_posix() for path in run.rglob("*") if path.name != ".lock")


def stop(*arguments):
    raise KeyboardInterrupt


@pytest.fixture
def run(tmp_path):
    seqfw.train(build(tmp_path / "run", OLD), device="cpu", threads=1)
    return tmp_path / "run"


def test_the_folder_opens_and_resumes_whenever_the_process_dies(tmp_path, run, monkeypatch):
    """A copy that is taken before a file operation is what `kill -9` would leave there."""
    old, copies = answers(run), []

    def copying(operation):
        def operate(*arguments, **options):
            in_scratch = operation.__name__ != "rename" and ".seqfw-" in str(arguments[-1])
            if not in_scratch and not options.get("dir_fd"):
                copies.append(shutil.copytree(run, tmp_path / str(len(copies))))
            return operation(*arguments, **options)

        return operate

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        replace(run)
    new = answers(run)
    seen = [[old, new].index(answers(copy)) for copy in copies]
    assert seen == sorted(seen) and seen.count(0) > 5 < seen.count(1)
    built = next(number for number, copy in enumerate(copies) if (copy / ".next").exists())
    for copy in copies[built:]:
        seqfw.train(copy, device="cpu", threads=1)
        assert answers(copy) == new and names(copy) == names(run)


def test_the_old_run_answers_until_the_new_one_has_ended(run, monkeypatch):
    old = answers(run)
    build(run, NEW, overwrite=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "update", stop)
        seqfw.train(run)
    assert answers(run) == old
    with pytest.raises(SeqfwError, match="Resume it"):
        build(run, NEW)
    assert "Resuming" in toys.command("train", run).stderr
    assert answers(run)[0]["label"].isupper()


def test_a_run_that_is_replaced_while_it_is_read_is_read_again(run, monkeypatch):
    load = storage.load

    def replaced_first(path, **options):
        if path.name == "weights.safetensors":
            monkeypatch.setattr(storage, "load", load)
            replace(run)
        return load(path, **options)

    monkeypatch.setattr(storage, "load", replaced_first)
    assert answers(run) == answers(run)


def test_an_edit_of_the_old_runs_spec_is_not_passed_over(run):
    build(run, NEW, overwrite=True)
    (run / "spec.toml").write_bytes((run / "spec.toml").read_bytes().replace(b"epochs = 2", b"epochs = 3"))
    with pytest.raises(SeqfwError, match=r"edit .*\.next.spec\.toml"):
        seqfw.train(run)


def test_a_run_with_no_stored_weights_neither_answers_nor_exports(tmp_path, monkeypatch):
    run = build(tmp_path / "run", OLD)
    monkeypatch.setattr(Stepper, "update", stop)
    assert toys.command("train", run).exit_code == 130
    for verb in (toys.load, lambda run: seqfw.export(run, tmp_path / "model.onnx")):
        with pytest.raises(SeqfwError, match="not trained yet"):
            verb(run)
    assert not (tmp_path / "model.onnx").exists()


def test_only_what_seqfw_wrote_is_removed_and_the_old_rows_go(run):
    [old_rows] = (run / "derived").iterdir()
    mine = [run / name for name in ("notes.txt", "cache/notes.txt", "derived/rows.jsonl")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    replace(run)
    assert [path.read_text() for path in mine] == ["mine"] * 3 and not old_rows.exists()


def test_a_build_that_fails_leaves_none_of_its_rows(run):
    before = names(run)
    with pytest.raises(SeqfwError, match="only one label"):
        build(run, [("a secret", "x"), ("another", "x")], overwrite=True)
    assert names(run) == before


@pytest.mark.parametrize("whole_path", [False, True])
def test_a_run_of_rows_in_memory_trains_after_it_is_moved(tmp_path, whole_path):
    run = build(tmp_path / "run", OLD)
    if whole_path:  # as format 2 has it
        manifest = json.loads((run / "run.json").read_bytes())
        manifest["data"]["train"][0]["path"] = str(next((run / "derived").iterdir()))
        (run / "run.json").write_text(json.dumps(manifest))
    moved = run.rename(tmp_path / "moved")
    seqfw.train(moved)
    assert len(toys.load(moved).training_examples()) == len(OLD)


@pytest.mark.slow
def test_kill_9_at_random_moments(tmp_path, run):
    old, data = answers(run), toys.write_csv(tmp_path / "new.csv", NEW * 10)
    # The moments are counted from the end of the imports, which take most of the time and write nothing.
    code = "import torch._dynamo, seqfw.training.trainer, seqfw.cli; print(flush=True); seqfw.cli.main()"

    def started(folder):
        words = ["train", "classify-bow", "--train", data, "-o", shutil.copytree(run, folder), "--overwrite"]
        job = subprocess.Popen([sys.executable, "-c", code, *words, "--threads=1"], stdout=subprocess.PIPE)
        job.stdout.readline()
        return job

    with started(tmp_path / "whole") as job:
        began = time.monotonic()
        assert job.wait() == 0
    seconds, new, moments = time.monotonic() - began, answers(tmp_path / "whole"), random.Random(0)
    for number in range(20):
        with started(tmp_path / str(number)) as job:
            time.sleep(moments.uniform(0, seconds))
            job.kill()
        assert answers(tmp_path / str(number)) in (old, new)
