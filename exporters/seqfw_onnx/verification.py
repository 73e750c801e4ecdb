"""Runs a new file beside PyTorch, at other shapes than the traced ones."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from seqfw.agreement import brief, difference, is_tie, probes
from seqfw.runtime.answers import Answer, Row
from seqfw.runtime.file import OnnxModel
from seqfw.runtime.predictor import Arrays
from seqfw.training.run import Run


@dataclass
class Disagreement(Exception):
    rows: list[Row]
    what: str


def verify(run: Run, file: OnnxModel) -> int:
    """Returns the number of answers compared, or raises `Disagreement`."""
    rows = probes(run)
    short = sorted(rows, key=lambda row: sum(map(len, row.values())))[:12]
    groups = [rows, rows[-5:], list(islice(cycle(short), 64)), *([row] for row in rows[::3])]
    # Other values of the optional inputs, to show that none was traced as a constant.
    changed = {
        name: value / 2 if isinstance(value, float) else min(value, 6) + 1
        for name, value in run.description.settings.items()
    }
    cases: list[tuple[list[Row], Arrays]] = [(rows[:2], {}), *((group, brief(run)) for group in groups)]
    cases += [(rows[:4], run.check_settings(changed))] * bool(changed)
    for group, settings in cases:
        _compare(run, group, settings, _answers(file, group, settings), "the file and PyTorch differ")
    if run.description.answer != "raw":  # whose outputs may be padded
        together = _answers(file, rows, brief(run))
        for row, answer in list(zip(rows, together, strict=True))[::3]:
            _compare(run, [row], brief(run), [answer], "an answer depends on its batch mates")
    _check_empty_batch(file)
    return sum(len(group) for group, _ in cases)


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
