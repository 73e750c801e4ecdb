"""Runs a new file beside PyTorch, at other shapes than the traced ones."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch

from seqfw.runtime.answers import Answer, Row
from seqfw.runtime.file import OnnxModel
from seqfw.runtime.predictor import Arrays
from seqfw.training.run import Run

TOLERANCE = 1e-4

EDGE_TEXTS = (
    "",
    " ",
    "a",
    "zzqx vvkj qqwz",
    "乔布斯在加州创办了苹果公司。",
    "Cafe\u0301  naïve\tİstanbul 😀👍🏽 𠮷 ßẞ 12.5%",
    "before\0after\nnext line\r\n",
    "x" * 300,
    "one, two; " * 40,
)


@dataclass
class Disagreement(Exception):
    rows: list[Row]
    what: str


def verify(run: Run, file: OnnxModel) -> int:
    """Returns the number of answers compared, or raises `Disagreement`."""
    rows = probes(run)
    short = sorted(rows, key=lambda row: sum(map(len, row.values())))[:12]
    groups = [rows, rows[:2], rows[-5:], list(islice(cycle(short), 64)), *([row] for row in rows[::3])]
    # Other values of the optional inputs, to show that none was traced as a constant.
    changed = {
        name: value / 2 if isinstance(value, float) else min(value, 6) + 1
        for name, value in run.description.settings.items()
    }
    cases = [(group, {}) for group in groups] + [(rows[:4], run.check_settings(changed))] * bool(changed)
    for group, settings in cases:
        _compare(run, group, settings, _answers(file, group, settings), "the file and PyTorch differ")
    if run.description.answer != "raw":  # whose outputs may be padded
        together = _answers(file, rows, {})
        for row, answer in list(zip(rows, together, strict=True))[::3]:
            _compare(run, [row], {}, [answer], "an answer depends on its batch mates")
    _check_empty_batch(file)
    return sum(len(group) for group, _ in cases)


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
            size = (item.steps + start % 3, len(item.columns))
            row[item.name] = np.resize(np.roll(samples[0][item.name], 7 * start, 0), size) * (start != 5)
        rows.append(row)
    return rows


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


def _answers(file: OnnxModel, rows: list[Row], settings: Arrays) -> list[Answer]:
    try:
        return file.answer(rows, settings)
    except Exception as error:
        raise Disagreement(rows, f"onnxruntime cannot run the file: {error}") from error


def _compare(run: Run, rows: list[Row], settings: Arrays, answers: list[Answer], fault: str) -> None:
    for row, expected, actual in zip(rows, run.answer(rows, settings), answers, strict=True):
        if (found := difference(expected, actual)) and not is_tie(run, row, settings, expected, actual):
            given = " | ".join(f"{value!r:.40}" for value in row.values() if isinstance(value, str))
            raise Disagreement(rows, f"{fault}, in a batch of {len(rows)}: for {given or 'a series'}, {found}")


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


def _check_empty_batch(file: OnnxModel) -> None:
    types = {"tensor(string)": object, "tensor(int32)": np.int32, "tensor(float)": np.float32}
    feeds = {}
    for item, given in zip(file.description.inputs, file.session.get_inputs(), strict=True):
        shape = (0, item.steps, len(item.columns)) if item.columns else (0,) * len(given.shape)
        feeds[item.name] = np.zeros(shape, types[given.type])
    try:
        outputs = file.session.run(None, feeds)
    except Exception as error:
        raise Disagreement([], f"onnxruntime cannot run the file on an empty batch: {error}") from error
    if any(len(output) for output in outputs):
        raise Disagreement([], "an output is not empty for an empty batch")
