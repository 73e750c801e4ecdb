"""Inputs that try a model, and whether two of its answers agree. Exports and plugin checks share these."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from seqfw.interfaces.run import Run
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Arrays

TOLERANCE = 1e-4
_LARGE = 20_000_000

EDGE_TEXTS = (
    "",
    " ",
    "a",
    "zzqx vvkj qqwz",
    "乔布斯在加州创办了苹果公司。",
    "Cafe\u0301  naïve\tİstanbul 😀👍🏽 𠮷 ßẞ 12.5% ｶﾞ１ \u1112\u1161",
    "before\0after\nnext line\r\n",
    "x" * 300,
    "one, two; " * 40,
)


def probes(run: Run) -> list[Row]:
    """The run's samples, and inputs that are unlike them."""
    inputs, limit = run.description.inputs, run.description.max_characters
    samples = run.samples()
    if not inputs[0].columns:
        pairs = zip(EDGE_TEXTS, EDGE_TEXTS[4:] + EDGE_TEXTS[:4], strict=True)
        return samples + [{item.name: pair[i % 2][:limit] for i, item in enumerate(inputs)} for pair in pairs]
    rows = []
    for start in range(12):
        row = {}
        for item in inputs:
            sample = samples[0][item.name]
            size = (item.steps + (0, 1, len(sample) + 2 if item.gaps else 2)[start % 3], len(item.columns))
            row[item.name] = np.resize(np.roll(sample, 7 * start, 0), size) * (start != 5)
            if item.gaps and start > 6:
                row[item.name][1::3] = np.nan
        rows.append(row)
    return rows


def is_large(run: Run) -> bool:
    """Whether it has so many weights that it is verified on smaller batches."""
    return sum(weights.numel() for weights in run.head.parameters()) > _LARGE


def short_settings(run: Run, length: int | None = None) -> Arrays:
    """Settings under which a search over the long probes ends soon. A large model takes fewer steps."""
    length = length or (6 if is_large(run) else 40)
    ranges, lengths = run.description.ranges, {}
    for name, default in run.description.settings.items():
        if ranges[name].is_length:
            lengths[name] = max(min(default, length), ranges[name].minimum)
    return run.check_settings(lengths)


def without_padding(run: Run, together: Answer, alone: Answer) -> Answer:
    """Outputs that no rule shapes keep their batch's padding. It is cut off, to the shape of the answer `alone`."""

    def cut(padded: Any, like: Any) -> Any:
        if not isinstance(padded, list) or not isinstance(like, list):
            return padded
        return [cut(a, b) for a, b in zip(padded, like, strict=False)]

    if run.description.form.keys:
        return together
    return {name: cut(value, alone.get(name)) for name, value in together.items()}


def difference(expected: Any, actual: Any, tolerance: float = TOLERANCE, place: str = "") -> str | None:
    """Says where two answers differ, if they do."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        pairs = [(expected[key], actual[key], f"{place}.{key}".lstrip(".")) for key in expected]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = [(a, b, place) for a, b in zip(expected, actual, strict=True)]
    else:
        floats = isinstance(expected, float) and isinstance(actual, float)
        same = math.isclose(expected, actual, rel_tol=tolerance, abs_tol=tolerance) if floats else expected == actual
        return None if same else f"{place or 'the answer'} is {actual!r:.60}, not {expected!r:.60}"
    return next(filter(None, (difference(a, b, tolerance, where) for a, b, where in pairs)), None)


def is_tie(run: Run, row: Row, settings: Arrays, expected: Answer, actual: Answer) -> bool:
    """Whether the two made different choices, and rounding-sized noise makes PyTorch choose as the file did."""
    if not difference(expected, actual, math.inf):
        return False
    for seed in range(16):
        with _jittered(run.head, seed):
            if not difference(run.answer([row], settings)[0], actual, 10 * TOLERANCE):
                return True
    return False


@contextmanager
def _jittered(module: torch.nn.Module, seed: int) -> Iterator[None]:
    generator = torch.Generator().manual_seed(seed)
    tensors = [tensor for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]
    originals = [tensor.data for tensor in tensors]
    for tensor in tensors:
        noise = torch.randn(tensor.shape, generator=generator)
        tensor.data = tensor.data * (1 + 3e-6 * noise) + 1e-7 * noise
    try:
        yield
    finally:
        for tensor, original in zip(tensors, originals, strict=True):
            tensor.data = original
