"""Runs a new file beside PyTorch, at other shapes than the traced ones."""

from dataclasses import dataclass
from itertools import cycle, islice

from seqfw.interfaces.run import Run
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.system.progress import progress
from seqfw.verification.agreement import difference, is_large, is_tie, probes, short_settings, without_padding


@dataclass
class Disagreement(Exception):
    """A file's answers are not its run's."""

    rows: list[Row]
    """The batch that showed it."""
    what: str


def verify(run: Run, file: Predictor) -> int:
    """Returns the number of answers compared, or raises `Disagreement`."""
    rows, settings = probes(run), short_settings(run)
    by_length = sorted(rows, key=lambda row: sum(map(len, row.values())))
    if is_large(run):  # a long row makes its whole batch slow, so the longest is read once, beside one other
        groups = [by_length[:-1], [by_length[-1], by_length[2]], list(islice(cycle(by_length[:4]), 17))]
    else:
        groups = [rows, rows[-5:], list(islice(cycle(by_length[:12]), 64))]
    cases = [(group, settings) for group in (*groups, *([row] for row in groups[0][::3]))]
    cases.append((rows[:2], settings if is_large(run) else {}))
    if run.description.settings:
        cases.append((rows[:4], _other_settings(run)))
    answers = []
    with progress("Comparing the file with PyTorch") as show:
        for group, chosen in cases:
            answers.append(_compared(run, file, group, chosen))
            show(len(answers) / len(cases))
    for row, together, [alone] in zip(groups[0][::3], answers[0][::3], answers[len(groups) :], strict=False):
        if fault := _fault(run, row, settings, alone, without_padding(run, together, alone)):
            raise Disagreement(groups[0], f"an answer depends on its batch mates: {fault}")
    _check_empty_batch(file)
    return sum(map(len, answers))


def _compared(run: Run, file: Predictor, rows: list[Row], settings: Arrays) -> list[Answer]:
    """PyTorch's answers, which the file gives too."""
    answers, expected = _answers(file, rows, settings), run.answer(rows, settings)
    for row, wanted, actual in zip(rows, expected, answers, strict=True):
        if fault := _fault(run, row, settings, wanted, actual):
            raise Disagreement(rows, f"the file and PyTorch differ, in a batch of {len(rows)}: {fault}")
    return expected


def _other_settings(run: Run) -> Arrays:
    """Values other than the defaults, to show that no optional input was traced as a constant."""
    values = {}
    for name, default in run.description.settings.items():
        limits = run.description.ranges[name]
        if isinstance(default, float):
            candidates: list[float] = [default / 2, default + 0.5, (default + limits.maximum) / 2]
        else:
            candidates = [min(default, 6) + 1, default - 1, default + 1]
        allowed = [value for value in candidates if value != default and limits.minimum <= value <= limits.maximum]
        values[name] = allowed[0] if allowed else default
    return run.check_settings(values)


def _answers(file: Predictor, rows: list[Row], settings: Arrays) -> list[Answer]:
    try:
        return file.answer(rows, settings)
    except Exception as error:
        raise Disagreement(rows, f"the file cannot be run: {error}") from error


def _fault(run: Run, row: Row, settings: Arrays, expected: Answer, actual: Answer) -> str | None:
    if not (found := difference(expected, actual)) or is_tie(run, row, settings, expected, actual):
        return None
    texts = " | ".join(f"{value!r:.40}" for value in row.values() if isinstance(value, str))
    return f"for {texts or 'a series'}, {found}"


def _check_empty_batch(file: Predictor) -> None:
    try:
        outputs = file.compute([], {})
    except Exception as error:
        raise Disagreement([], f"the file cannot be run on an empty batch: {error}") from error
    if any(len(output) for output in outputs.values()):
        raise Disagreement([], "an output is not empty for an empty batch")
