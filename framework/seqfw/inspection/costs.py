"""Models' sizes and latencies, taken so that they can be compared."""

import logging
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqfw.errors import SeqfwError
from seqfw.prediction.file import open_file
from seqfw.prediction.predictor import Predictor
from seqfw.system.hardware import Device

log = logging.getLogger(__name__)

_CALLS = 300
_SECONDS = 5


def costs(
    models: Sequence[tuple[Predictor, Path, Sequence[Any]]], device: Device, threads: int | None
) -> list[dict[str, Any]]:
    """For each model, its path and its inputs. One engine times all: beside a file, a run is exported first."""
    if all(path.is_dir() for _, path, _ in models):
        return [_row(model, path, inputs, "PyTorch") for model, path, inputs in models]
    rows = []
    for model, path, inputs in models:
        with tempfile.TemporaryDirectory() as scratch:
            file = _exported(model, path, Path(scratch, "model.onnx")) if path.is_dir() else path
            if file:
                rows.append(_row(open_file(file, device, threads), file, inputs, "onnxruntime"))
            else:
                rows.append({"megabytes": _megabytes(path), "median_ms": None, "p95_ms": None, "timed_in": None})
    return rows


def _exported(model: Predictor, path: Path, file: Path) -> Path | None:
    from seqfw.interfaces.exporter import Exporter  # files alone need no torch
    from seqfw.spec import resolve
    from seqfw.training.run import StoredRun

    assert isinstance(model, StoredRun)
    log.info(f"Exporting {path}, to time it as a file.")
    run = StoredRun(path, model.registry)
    run.head.forget_examples()
    try:
        resolve("exporter", "onnx", model.registry).create(Exporter).export(run, file)
    except SeqfwError as error:
        log.warning(f"{path} is not timed, as it cannot be exported. {error}")
        return None
    return file


def _row(model: Predictor, path: Path, inputs: Sequence[Any], engine: str) -> dict[str, Any]:
    return {"megabytes": _megabytes(path), **_latencies(model, inputs), "timed_in": engine}


def _megabytes(path: Path) -> float:
    """Of a file; or of what a run predicts with."""
    parts = [path / "weights.safetensors", path / "fitted.safetensors"] if path.is_dir() else [path]
    return sum(part.stat().st_size for part in parts) / 1e6


def _latencies(model: Predictor, inputs: Sequence[Any]) -> dict[str, float]:
    """Milliseconds for one input a call, on a seeded sample and after a warm-up."""
    times: list[float] = []
    for index in np.random.default_rng(0).integers(len(inputs), size=_CALLS):
        began = time.perf_counter()
        model.answer([model.check(inputs[index], f"Example {index + 1}")], {})
        times.append(time.perf_counter() - began)
        if len(times) > 5 and sum(times) > _SECONDS:
            break
    median, slow = np.quantile(times[2:], [0.5, 0.95]) * 1e3
    return {"median_ms": float(median), "p95_ms": float(slow)}
