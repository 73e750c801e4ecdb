"""What the machine may do to a command: limits, drivers, full disks, pipes and kills."""

import errno
import json
import subprocess
import sys

import onnxruntime
import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.prediction import devices
from seqfw.system.hardware import cpu_limits
from seqfw_onnx import exporter


@pytest.mark.parametrize(
    ("files", "limits"),
    [
        ({"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}, [3]),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
        ({"cpu/job/cpu.cfs_quota_us": "50000", "cpu/job/cpu.cfs_period_us": "100000"}, [1]),
        ({"cpu.max": "max 100000", "job/cpu.max": "200000 100000"}, [2]),
    ],
)
def test_either_version_of_cgroups_limits_the_cores(tmp_path, files, limits):
    for name, content in (files | {"memberships": "4:cpu,cpuacct:/job/step\n0::/job/step\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n" * (name != "memberships"))
    assert list(cpu_limits(tmp_path, tmp_path / "memberships")) == limits


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_onnxruntime_s_reason_for_no_cuda_is_passed_on(classifier_file, monkeypatch, device):
    real = onnxruntime.InferenceSession

    def session(model, options, providers, **more):
        if providers != ["CPUExecutionProvider"]:
            raise RuntimeError("the driver is too old")
        return real(model, options, providers=providers)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [devices.CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("cudnn is missing"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(devices, "_cuda_problem", devices._cuda_problem.__wrapped__)
    if device == "cuda":
        with pytest.raises(SeqfwError, match="CUDA cannot be used: onnxruntime says: the driver is too old"):
            seqfw.load(classifier_file, device="cuda")
    else:
        assert json.loads(toys.command("predict", classifier_file, "great", "--json").stdout)["label"] == "pos"


def test_a_full_disk_is_not_blamed_on_the_model(classifier_run, tmp_path, monkeypatch):
    def full(model, path):
        path.write_bytes(b"part")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(exporter.OnnxExporter, "_model", lambda *_: None)
    monkeypatch.setattr(exporter, "weights_size", lambda model: 0)
    monkeypatch.setattr(exporter, "save", full)
    with pytest.raises(SeqfwError, match=r"a.onnx cannot be written: No space left on device.$"):
        seqfw.export(classifier_run, tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_found_before_the_work(classifier_run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.delattr(exporter.OnnxExporter, "_model")
    with pytest.raises(SeqfwError, match=r"file/a.onnx cannot be written"):
        seqfw.export(classifier_run, tmp_path / "file" / "a.onnx")
    with pytest.raises(SeqfwError, match=r"file/run cannot be written"):
        seqfw.build(
            "classify", train=toys.write_csv(tmp_path / "a.csv", toys.reviews()), output=tmp_path / "file" / "run"
        )


def test_a_build_removes_what_a_killed_one_left(tmp_path):
    code = "import os, pathlib, sys; from seqfw.plugin import scratch_beside\n"
    code += "with scratch_beside(pathlib.Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "run"], check=True)
    assert list(tmp_path.glob(".seqfw-*"))
    toys.build(tmp_path, "classify")
    assert not list(tmp_path.glob(".seqfw-*"))


def test_a_pipe_gets_each_answer_at_once_and_a_full_output_is_a_message(classifier_file):
    words = [sys.executable, "-m", "seqfw", "predict", classifier_file, "--device", "cpu"]
    with subprocess.Popen([*words, "--file", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for text, label in ((b"great\n", b"pos"), (b"dull\n", b"neg")):
            process.stdin.write(text)
            assert process.stdout.readline().startswith(label)
        process.stdin.close()
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run([*words, "great"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: The output cannot be written: No space left on device.\n")


def test_a_label_with_a_line_end_or_a_tab_keeps_to_its_line(tmp_path):
    run = toys.train(
        tmp_path, "classify", [(text, {"pos": "a\nb", "neg": "c\td"}[label]) for text, label in toys.reviews()]
    )
    lines = toys.command("predict", run, "great", "dull").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["a\\nb", "c\\td"]
