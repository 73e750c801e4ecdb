"""What an evaluation gives."""

import logging
import math
import re
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqfw.system.strict_json import json_value
from seqfw.tasks.shortening import shortened

Row = dict[str, Any]

_FEWEST_PARTS, _MOST_PARTS = 10, 40
_LENGTH_BOUNDS = (5, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


@dataclass
class Scores:
    """What an evaluation gives."""

    metrics: dict[str, float]
    """The first one picks the best epoch. One that is undefined on the data is NaN."""
    tables: dict[str, list[Row]] = field(default_factory=dict)
    """Details by name. `report` lists each, and has a view of its own for these:

    - "by_label", "by_length" and "confusions".
    - "mistakes", all of them, the worst first; and "answers", right or wrong. A row has `text`, `gold` and `predicted`.
      It may have a `question`, the `labels` that it is about, and `marks`: the spans of `text`, by side.
    - "scatter", of `gold` and `predicted` numbers; and "drawn", of curves by `step`.
    """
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
        stored: dict[str, Any] = json_value({**self.metrics, **shortened(self.tables)})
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


def margin_of_error(
    score: Scorer, examples: Sequence[Row], answers: Sequence[Row], groups: Sequence[int]
) -> float | None:
    """Half the width of a 95% interval for the first metric, from its spread over parts of the data. None for few.

    `groups` are hashes, equal for related examples. They choose each example's part, so the rows' order does not.
    """
    ranks = {group: rank for rank, group in enumerate(sorted(set(groups)))}
    if len(examples) < 2 * _FEWEST_PARTS or len(ranks) < _FEWEST_PARTS:
        return None
    count = min(max(len(ranks) // 25, _FEWEST_PARTS), _MOST_PARTS)
    parts = defaultdict(list)
    for row, group in enumerate(groups):
        parts[ranks[group] % count].append(row)
    values = [_score_rows(score, examples, answers, rows).first for rows in parts.values()]
    values = [value for value in values if math.isfinite(value)]
    if (freedom := len(values) - 1) < 4:
        return None
    students_t = 1.96 + 2.4 / freedom + 3 / freedom**2
    return students_t * statistics.stdev(values) / math.sqrt(len(values))


def _score_rows(score: Scorer, examples: Sequence[Row], answers: Sequence[Row], rows: Sequence[int]) -> Scores:
    return score([examples[row] for row in rows], [answers[row] for row in rows])
