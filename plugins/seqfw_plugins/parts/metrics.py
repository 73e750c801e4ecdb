"""Metrics and tables for the tasks that predict labels."""

import math
from collections import Counter
from typing import Any

from seqfw.data import Example, place_of

Row = dict[str, Any]

SHOWN_MISTAKES = 20


def mistake(example: Example, text: str, gold: Any, predicted: Any, **more: float) -> Row:
    """A row of the table "mistakes"."""
    return {"text": text, "gold": gold, "predicted": predicted, **more, "place": place_of(example)}


def most_confident(mistakes: list[Row]) -> list[Row]:
    """The mistakes to show: those with the highest `score`."""
    return sorted(mistakes, key=lambda row: -row["score"])[:SHOWN_MISTAKES]


def precision_recall_f1(right: int, predicted: int, gold: int) -> dict[str, float]:
    """Each is undefined where it would be a share of nothing."""
    return {
        "precision": right / predicted if predicted else math.nan,
        "recall": right / gold if gold else math.nan,
        "f1": 2 * right / (predicted + gold) if predicted + gold else math.nan,
    }


def scores_by_label(right: Counter[str], predicted: Counter[str], gold: Counter[str]) -> list[Row]:
    return [
        {"label": name, **precision_recall_f1(right[name], predicted[name], gold[name]), "examples": gold[name]}
        for name in sorted(gold | predicted)
    ]


def confusion_tables(
    pairs: Counter[tuple[str, str]], mistakes: list[Row], nothing: str | None = None
) -> dict[str, list[Row]]:
    """`pairs` counts (gold, predicted) labels, where `nothing` stands for no label. Mistakes have a `score`."""
    gold, predicted = Counter[str](), Counter[str]()
    for (a, b), count in pairs.items():
        gold[a] += count
        predicted[b] += count
    right = Counter({name: pairs[name, name] for name in gold})
    by_label = [row for row in scores_by_label(right, predicted, gold) if row["label"] != nothing]
    return {
        "by_label": by_label,
        "confusions": [{"gold": a, "predicted": b, "count": count} for (a, b), count in pairs.most_common() if a != b],
        "mistakes": most_confident(mistakes),
    }
