"""A model's size and latency."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqfw.tasks.predictor import Predictor

_CALLS = 300
_SECONDS = 5


def megabytes(path: Path) -> float:
    """Of a file; or of what a run predicts with."""
    parts = [path / "weights.safetensors", path / "fitted.safetensors"] if path.is_dir() else [path]
    return sum(part.stat().st_size for part in parts) / 1e6


def latencies(model: Predictor, inputs: Sequence[Any]) -> dict[str, float]:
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
