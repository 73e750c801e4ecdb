"""Runs a new file beside PyTorch, at other shapes than the traced ones."""

from dataclasses import dataclass
from itertools import cycle, islice

from seqfw.interfaces.run import Run
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Arrays, Predictor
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
    short = sorted(rows, key=lambda row: sum(map(len, row.values())))[:12]
    groups = [rows, rows[-5:], list(islice(cycle(short), 17 if is_large(run) else 64)), *([row] for row in rows[::3])]
    cases: list[tuple[list[Row], Arrays]] = [
        (rows[:2], settings if is_large(run) else {}),
        *((group, settings) for group in groups),
    ]
    if run.description.settings:
        cases.append((rows[:4], _other_settings(run)))
    for group, chosen in cases:
        answers = _answers(file, group, chosen)
        for row, expected, actual in zip(group, run.answer(group, chosen), answers, strict=True):
            if fault := _fault(run, row, chosen, expected, actual):
                raise Disagreement(group, f"the file and PyTorch differ, in a batch of {len(group)}: {fault}")
    for row, together in list(zip(rows, _answers(file, rows, settings), strict=True))[::3]:
        [alone] = run.answer([row], settings)
        if fault := _fault(run, row, settings, alone, without_padding(run, together, alone)):
            raise Disagreement(rows, f"an answer depends on its batch mates: {fault}")
    _check_empty_batch(file)
    return sum(len(group) for group, _ in cases)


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
