"""Where two models differ on the same labelled data, and whether the difference in their scores could be chance."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqfw.data.source import Example, line_of, place_of
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.description import Description
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task, group_key

FIXED, BROKEN, CHANGED = "fixed", "broken", "changed"

_ENUMERATED, _SAMPLED = 20, 9_999
_MOST_PARTS, _SMALLEST_PART = 50, 4
_ROUNDING = 1e-4
"""Numbers that are this close are one answer: a run and its file differ by as much."""

Render = Callable[[Row, Answer, Description], str]


@dataclass
class Scored:
    """A model, the examples as it reads them, and its scores on them."""

    model: Predictor
    task: Task
    examples: list[Example]
    scores: Scores

    def __post_init__(self) -> None:
        self.scores = self._comparable(self.scores)

    def _comparable(self, scores: Scores) -> Scores:
        """A task whose first metric means something else for each model names another, as `compared_by`."""
        metric = getattr(self.task, "compared_by", None)
        return replace(scores, metrics={metric: scores.metrics[metric]}) if metric else scores

    @property
    def scores_answers(self) -> bool:
        """If not, its task asks the model in a way of its own."""
        return type(self.task).score is not Task.score

    @cached_property
    def inputs(self) -> list[Row]:
        return [self.task.inputs_of(example, self.model.description.inputs) for example in self.examples]

    @cached_property
    def answers(self) -> list[Answer]:
        return self.model.predict(self.inputs)

    def on(self, rows: Sequence[int]) -> Scores:
        examples = [self.examples[row] for row in rows]
        if self.scores_answers:
            return self._comparable(self.task.score(examples, [self.answers[row] for row in rows]))
        return self._comparable(self.task.evaluate(self.model, examples))


def find_changes(a: Scored, b: Scored, render: Render) -> tuple[dict[str, Any], list[Row]]:
    """The paired test of the first metric, and a row for each change from `a` to `b`, the broken ones first."""
    metric = next(iter(a.scores.metrics))
    if type(a.task) is not type(b.task) or metric != next(iter(b.scores.metrics)):
        heads = " and ".join(side.model.description.head for side in (a, b))
        raise SeqfwError(f"--changes needs two models of one task, with one first metric. Their heads are {heads}.")
    if len(a.examples) != len(b.examples) or a.scores.parts.keys() != b.scores.parts.keys():
        raise SeqfwError("--changes pairs the models' answers, and these two do not score the same examples.")
    if a.scores.parts:
        changes, differences = _by_own_parts(a.scores, b.scores)
    else:
        changes, differences = _by_example(a, b, render)
    order = (BROKEN, FIXED, CHANGED)
    changes.sort(key=lambda row: order.index(row["change"]))
    difference = b.scores.first - a.scores.first
    test = {
        "metric": metric,
        "difference": difference,
        "lower_is_better": a.scores.lower_is_better,
        "p_value": math.nan if math.isnan(difference) else sign_flip_test(differences),
    }
    return test | {kind: sum(row["change"] == kind for row in changes) for kind in order}, changes


def sign_flip_test(differences: Sequence[float]) -> float:
    """The two-sided p-value of a paired permutation test: how often random signs give a sum as far from 0."""
    values = np.array([value for value in differences if value and math.isfinite(value)])
    count, observed = len(values), abs(values.sum()) - 1e-9 * abs(values).sum()
    if count <= _ENUMERATED:
        sums = np.zeros(1)
        for value in values:
            sums = np.concatenate([sums + value, sums - value])
        return float(np.mean(abs(sums) >= observed))
    if np.ptp(abs(values)) == 0:  # McNemar's exact test
        term = tail = 1
        for wins in range(int(min((values > 0).sum(), (values < 0).sum()))):
            term = term * (count - wins) // (wins + 1)
            tail += term
        return float(min(2 * tail / 2**count, 1))
    generator = np.random.default_rng(0)
    as_far = sum(abs(values @ generator.choice([-1.0, 1.0], count)) >= observed for _ in range(_SAMPLED))
    return float(as_far + 1) / (_SAMPLED + 1)


def _by_own_parts(a: Scores, b: Scores) -> tuple[list[Row], list[float]]:
    changes: list[Row] = [
        {"change": FIXED if (b.parts[name] < old) == a.lower_is_better else BROKEN, "input": name}
        | {"a": old, "b": b.parts[name]}
        for name, old in a.parts.items()
        if not _are_close(old, b.parts[name])
    ]
    return changes, [row["b"] - row["a"] for row in changes]


def _by_example(a: Scored, b: Scored, render: Render) -> tuple[list[Row], list[float]]:
    changes, by_group = [], defaultdict[int, float](float)
    for row, old, new, shown in _differing(a, b, render):
        example = a.examples[row]
        by_group[group_key(a.task, example)] += new.first - old.first
        text = " | ".join(value for value in a.inputs[row].values() if isinstance(value, str))
        place = {"place": place_of(example), "line": line_of(example)}
        changes.append({"change": _verdict(old, new), **place, "input": text, "a": shown[0], "b": shown[1]})
    if math.isclose(sum(by_group.values()) / len(a.examples), b.scores.first - a.scores.first, abs_tol=1e-12):
        return changes, list(by_group.values())  # the metric is a mean over examples, as accuracy is
    return changes, [len(rows) * (b.on(rows).first - a.on(rows).first) for rows in _parts(a)] if changes else []


def _differing(a: Scored, b: Scored, render: Render) -> Iterator[tuple[int, Scores, Scores, Sequence[Any]]]:
    """Each such example's row, its two scores, and the two answers as they are shown."""
    for row in range(len(a.examples)):
        if a.scores_answers:
            shown = [render(side.inputs[row], side.answers[row], side.model.description) for side in (a, b)]
            if shown[0] != shown[1] and not _are_close(a.answers[row], b.answers[row]):
                yield row, a.on([row]), b.on([row]), shown
        else:
            old, new = a.on([row]), b.on([row])
            if not _are_close(old.first, new.first):
                yield row, old, new, (old.first, new.first)


def _verdict(old: Scores, new: Scores) -> str:
    gain = new.signed_score - old.signed_score
    if not gain or math.isnan(gain):  # as F1 is where there is nothing to find
        gain = len(old.tables.get("mistakes", ())) - len(new.tables.get("mistakes", ()))
    return FIXED if gain > 0 else BROKEN if gain < 0 else CHANGED


def _parts(side: Scored) -> list[list[int]]:
    """Random parts of the rows, each large enough for a metric such as F1. Related examples stay together."""
    groups = defaultdict(list)
    for row, example in enumerate(side.examples):
        groups[group_key(side.task, example)].append(row)
    shuffled = random.Random(0).sample(list(groups.values()), len(groups))
    count = max(min(len(groups) // _SMALLEST_PART, _MOST_PARTS), 1)
    return [[row for group in shuffled[first::count] for row in group] for first in range(count)]


def _are_close(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_are_close(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_are_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=_ROUNDING) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)
