"""What an evaluation gives."""

import logging
import math
import random
import re
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqfw.system.strict_json import json_value

Row = dict[str, Any]

_PARTS = 10
_LENGTH_BOUNDS = (5, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


@dataclass
class Scores:
    """What an evaluation gives."""

    metrics: dict[str, float]
    """The first one picks the best epoch. One that is undefined on the data is NaN."""
    tables: dict[str, list[Row]] = field(default_factory=dict)
    """Details by name. `report` knows "by_label", "by_length", "confusions", "mistakes",
    "significance" and "drawn"."""
    lower_is_better: bool = False
    warnings: list[str] = field(default_factory=list)
    """Shown once, with the final scores."""
    parts: dict[str, float] = field(default_factory=dict)
    """The first metric on each independent part of the data, by name, where an example cannot be scored alone.
    `compare --changes` pairs these."""

    @property
    def first(self) -> float:
        return next(iter(self.metrics.values()))

    @property
    def signed_score(self) -> float:
        """The first metric, negated where lower is better."""
        return -self.first if self.lower_is_better else self.first

    def note_unknown(self, labels: set[str]) -> None:
        if labels:
            listed = ", ".join(sorted(labels)[:10])
            self.warnings.append(f"Labels that the training data lacks count as wrong: {listed}.")

    def warn(self) -> None:
        for warning in self.warnings:
            logging.getLogger(__name__).warning(warning)

    def json(self) -> dict[str, Any]:
        stored: dict[str, Any] = json_value({**self.metrics, **self.tables})
        return stored


Scorer = Callable[[Sequence[Row], Sequence[Row]], Scores]


def split_words(text: str) -> list[str]:
    """Runs between spaces, with each Chinese or Japanese character by itself."""
    return _WORD.findall(text)


def scores_by_length(
    score: Scorer, examples: Sequence[Row], answers: Sequence[Row], lengths: Sequence[int]
) -> list[Row]:
    """The metrics for ranges of length, given each input's number of words."""
    groups = defaultdict(list)
    for row, words in enumerate(lengths):
        groups[bisect_left(_LENGTH_BOUNDS, words)].append(row)
    table = []
    for group, rows in sorted(groups.items()):
        low = _LENGTH_BOUNDS[group - 1] + 1 if group else 0
        words_range = f"{low}-{_LENGTH_BOUNDS[group]}" if group < len(_LENGTH_BOUNDS) else f"{low}+"
        scores = _score_rows(score, examples, answers, rows)
        table.append({"words": words_range, "examples": len(rows), **scores.metrics})
    return table


def margin_of_error(score: Scorer, examples: Sequence[Row], answers: Sequence[Row]) -> float | None:
    """Half the width of a 95% interval for the first metric, from its spread over parts of the data. None for few."""
    if len(examples) < 2 * _PARTS:
        return None
    order = random.Random(0).sample(range(len(examples)), len(examples))
    parts = [_score_rows(score, examples, answers, order[first::_PARTS]) for first in range(_PARTS)]
    values = [part.signed_score for part in parts if math.isfinite(part.signed_score)]
    return 2.26 * statistics.stdev(values) / _PARTS**0.5 if len(values) > 1 else None  # Student's t


def _score_rows(score: Scorer, examples: Sequence[Row], answers: Sequence[Row], rows: Sequence[int]) -> Scores:
    return score([examples[row] for row in rows], [answers[row] for row in rows])
