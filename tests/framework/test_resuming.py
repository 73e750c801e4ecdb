"""Training that is cut short, and training by two workers."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.training import session, storage
from seqfw.training.step import Stepper

pytestmark = pytest.mark.long

NOISY = {
    "classify": {"head.dropout": 0.3},
    "lm": {"head.decoder.dropout": 0.3, "train.optimizer": "muon"},
    "tag": {"train.precision": "auto", "train.epochs": 2},
}


def built(head, folder, overrides=None, **options):
    folder.mkdir()
    return toys.build(folder, toys.SPECS[head], toys.data_for(head, folder), overrides, **options)


def weights(run):
    return storage.load(run / "weights.safetensors")


def interrupt(run, monkeypatch, after=28):
    """Ctrl-C in the middle of an epoch, with a checkpoint after every step."""
    update, steps = Stepper.update, iter(range(after))

    def interrupted(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        update(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Stepper, "update", interrupted)
        patch.setattr(session, "CHECKPOINT_SECONDS", 0)
        result = toys.command("train", run)
    assert result.exit_code == 130 and "To resume: seqfw train" in result.stderr


@pytest.mark.parametrize("head", NOISY)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, head):
    whole, broken = (built(head, tmp_path / name, NOISY[head]) for name in ("whole", "broken"))
    seqfw.train(whole)
    interrupt(broken, monkeypatch)
    assert "Resuming" in toys.command("train", broken).stderr
    assert_close(weights(broken), weights(whole), rtol=0, atol=0)
    logs = [[row | {"seconds": 0} for row in toys.read_jsonl(run / "metrics.jsonl")] for run in (whole, broken)]
    assert logs[0] == logs[1]


@pytest.mark.parametrize("writes", range(14))
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, exported, writes):
    run, allowed = built("classify", tmp_path / "a"), iter(range(writes))

    def filling(descriptor):
        if next(allowed, None) is None:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(SeqfwError, match="cannot be written: No space"):
        patch.setattr(os, "fsync", filling)
        seqfw.train(run)
    seqfw.train(run)
    assert_close(weights(run), weights(exported("classify")[0]), rtol=0, atol=0)


def test_resuming_refuses_a_change_and_names_a_damaged_checkpoint(tmp_path, monkeypatch):
    run = built("classify", tmp_path / "a")
    interrupt(run, monkeypatch)
    with pytest.raises(SeqfwError, match=r"train\.epochs was 3 and is now 4"):
        seqfw.train(run, overrides={"train.epochs": 4})
    (run / "checkpoint.safetensors").write_bytes((run / "checkpoint.safetensors").read_bytes()[:-9] + b"123456789")
    with pytest.raises(SeqfwError, match=r"checkpoint\.safetensors is damaged"):
        seqfw.train(run)
    assert toys.accuracy(toys.load(run), toys.reviews()) > 0.7
    toys.write_csv(tmp_path / "a" / "train.csv", toys.reviews(seed=1))
    with pytest.raises(SeqfwError, match=r"train\.csv has changed"):
        seqfw.train(run)


def torchrun(*words):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    return [*launcher, "--nproc-per-node=2", *map(str, words)]


def test_two_workers_get_one_workers_gradients(tmp_path):
    runs = [built(head, tmp_path / head) for head in ("classify", "translate")]
    script = toys.ROOT / "tests" / "first_gradients.py"
    subprocess.run([sys.executable, script, *runs], check=True)
    subprocess.run(torchrun(script, *runs), check=True)
    for run in runs:
        one, two = (storage.load(run / f"gradients-{count}") for count in (1, 2))
        assert_close(two, one, atol=1e-5, rtol=1e-4)
        assert torch.cat([gradient.flatten() for gradient in one.values()]).norm() > 0.01


def test_a_killed_job_of_two_workers_resumes_to_the_same_weights(tmp_path):
    overrides = {"train.epochs": 8, "head.decoder.dropout": 0.3}
    (dev := tmp_path / "dev.txt").write_text("".join(f"one two {number}.\n" for number in range(20)))
    whole, broken = (built("lm", tmp_path / name, overrides, dev=dev) for name in ("whole", "broken"))
    subprocess.run(torchrun("-m", "seqfw", "train", whole), check=True)
    with subprocess.Popen(torchrun("-m", "seqfw", "train", broken)) as job:
        while not (broken / "metrics.jsonl").exists() and job.poll() is None:
            time.sleep(0.002)
        for process in [*Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split(), job.pid]:
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
    resumed = subprocess.run(torchrun("-m", "seqfw", "train", broken), check=True, capture_output=True, text=True)
    assert resumed.stderr.count("Resuming") == 1 and resumed.stdout.count("dev perplexity") == 1
    assert_close(weights(broken), weights(whole), rtol=0, atol=0)
