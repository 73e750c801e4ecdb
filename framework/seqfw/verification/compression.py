"""Judges an int8 file beside the verified file that it was made from."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.interfaces.run import Run
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.system.progress import progress
from seqfw.tasks.origins import can_score, named_for, origin_of
from seqfw.verification.agreement import difference, probes, short_settings
from seqfw.verification.sentences import ordinary_rows

log = logging.getLogger(__name__)

MAX_EXAMPLES = 2000
MAX_LOSS = 0.05
"""The share of its dev metric that a file may lose."""
MIN_AGREEMENT = 0.9
"""With no dev metric, how much of the full file's answers it must keep."""

_COMPARED, _AT_ONCE = 200, 16
_LONGEST_OPENING, _SURE = 8, 0.9
"""In tokens; and the probability above which a text was hardly a choice."""
_SCORE_VARIANCE = 1 / 12
"""That of scores which are spread evenly from 0 to 1."""
_REFUSAL = "No file was written. Export it without --int8."
_NO_METRIC = "The smaller file has no dev metric, so its answers are compared with the full file's."


def check_compression(run: Run, full: Predictor, small: Predictor, dev: Sequence[Path]) -> dict[str, Any]:
    """Returns facts for the user, or refuses the small file. With no `dev` files, it takes the run's own dev data."""
    answers = small.answer(probes(run), short_settings(run))
    if difference(answers, answers):  # NaN alone differs from itself
        raise SeqfwError(f"In 8 bits, the model's answers are not finite. {_REFUSAL}")
    examples = dev_examples(run, dev)
    if facts := check_metric(run, full, small, examples, "int8", f"In 8 bits, {{}}. {_REFUSAL}"):
        return facts
    # Generated texts part ways at the first token that differs, so only first tokens say how often that happens.
    rows = _inputs(run, examples)
    settings = _for_one_token(run, full, rows[:4])
    rows.sort(key=lambda row: sum(map(len, row.values())))  # so that little is padding
    expected, actual = [], []
    with progress("Comparing the int8 file with the full one") as show:
        for start in range(0, len(rows), _AT_ONCE):
            show(start / len(rows))
            expected += full.answer(rows[start : start + _AT_ONCE], settings)
            actual += small.answer(rows[start : start + _AT_ONCE], settings)
    kept = agreement(expected, actual)
    if not kept >= MIN_AGREEMENT:
        raise SeqfwError(
            f"In 8 bits, the answers agree with the full file's by only {kept:.0%}. {_REFUSAL} "
            "Or judge it on labelled data, with --dev FILE."
        )
    return {"agreement with the full file": kept}


def _for_one_token(run: Run, full: Predictor, rows: list[Row]) -> Arrays:
    """The shortest length at which a generator has chosen a token. Some open every text alike, with a token that is
    forced, or with one as sure as Qwen 3's <think>."""
    for length in range(1, _LONGEST_OPENING + 1):
        settings = short_settings(run, length)
        if not settings or not _is_opening(full.answer(rows, settings)):
            break
    return settings


def _is_opening(answers: list[Answer]) -> bool:
    texts = {answer.get("text") for answer in answers}
    if len(texts) > 1 or None in texts:
        return False
    return "" in texts or all(answer.get("score", -math.inf) > math.log(_SURE) for answer in answers)


def check_metric(
    run: Run, full: Predictor, small: Predictor, examples: Sequence[Example], change: str, refusal: str
) -> dict[str, Any]:
    """Facts on the dev metric before and after the `change`; none if there is no metric. The loss fills `refusal`."""
    if not can_score(examples):
        return {}
    try:
        with progress(f"Scoring the dev data before and after {change}") as show:
            before = type(run.head).task.evaluate(full, examples)
            show(0.5)
            after = type(run.head).task.evaluate(small, examples)
    except SeqfwError as error:
        log.warning(f"{_NO_METRIC} {error}")
        return {}
    origin = origin_of(examples)
    name, old = next(iter(named_for(origin, before.metrics).items()))
    new = next(iter(after.metrics.values()))
    if math.isnan(old):
        return {}
    if not after.signed_score >= before.signed_score - MAX_LOSS * abs(before.signed_score):
        raise SeqfwError(refusal.format(f"the dev {name} goes from {old:.4g} to {new:.4g}"))
    return {f"dev {name} before {change}": old, f"dev {name} after {change}": new, "measured against": origin}


def agreement(expected: Sequence[Answer], actual: Sequence[Answer]) -> float:
    """From 0 to 1, for the worse of choices and numbers.

    For choices, such as labels and tags, it is the share that both sides make. For each key of numbers, it is the
    share of the variance that is kept, over the answers whose choices are all the same.
    """
    shared: dict[str, float] = defaultdict(float)
    made: dict[str, float] = defaultdict(float)
    numbers: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for pair in zip(expected, actual, strict=True):
        first, second = (list(_leaves(answer)) for answer in pair)
        ours, theirs = (Counter(leaf for leaf in side if not isinstance(leaf[1], float)) for side in (first, second))
        for totals, choices in ((shared, ours & theirs), (made, ours + theirs)):
            for key, _ in choices.elements():
                totals[key] += _weight(pair[0])
        if ours == theirs and len(first) == len(second):
            for (key, a), (_, b) in zip(first, second, strict=True):
                if isinstance(a, float):
                    numbers[key].append((a, b))
    shares = [2 * shared[key] / count for key, count in made.items()]
    for pairs in numbers.values():
        a, b = np.array(pairs).T
        # Numbers that hardly vary are judged by their size instead, and the scores of choices by their range.
        are_scores = bool(made) and a.min() >= 0 and a.max() <= 1
        spread = max(a.var(), _SCORE_VARIANCE if are_scores else 0.01 * np.mean(a**2), 1e-12)
        shares.append(1 - float(np.mean((a - b) ** 2) / spread))
    return max(min(shares, default=1.0), 0.0)


def _weight(answer: Answer) -> float:
    """A generated text counts by its probability. Where many are about as likely, any rounding picks another."""
    score = answer.get("score")
    return max(math.exp(score), 1e-9) if "text" in answer and isinstance(score, float) and score < 0 else 1.0


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value, with the answer's key that it stands under."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, key or name)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, value


def dev_examples(run: Run, paths: Sequence[Path]) -> Sequence[Example]:
    try:
        examples = run.dev_examples(paths)
    except SeqfwError as error:
        if paths:
            raise
        log.warning(f"{_NO_METRIC} {error}")
        return []
    return examples[:: math.ceil(len(examples) / MAX_EXAMPLES) or 1]


def _inputs(run: Run, examples: Sequence[Example]) -> list[Row]:
    """The dev inputs, the run's samples, and beginnings of those. A run with neither gets ordinary texts."""
    inputs, limit = run.description.inputs, min(run.description.max_characters, 500)
    if inputs[0].columns:
        return probes(run)
    rows = [type(run.head).task.inputs_of(example, inputs) for example in examples[:_COMPARED]] + run.samples()
    if not rows:
        return [{name: text[:limit] for name, text in row.items()} for row in ordinary_rows([i.name for i in inputs])]
    cut = []
    for eighths in range(8, 0, -1):
        cut += [{name: text[: min(len(text), limit) * eighths // 8] for name, text in row.items()} for row in rows]
    return cut[:_COMPARED]
