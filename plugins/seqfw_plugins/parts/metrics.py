"""Metrics and tables for the tasks that predict labels."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from seqfw.data import Array, Example, place_of
from seqfw_plugins.parts.texts import shown_text

Row = dict[str, Any]


def answer_row(example: Example, text: str, gold: Any, predicted: Any, **more: Any) -> Row:
    """A row of the table "mistakes" or "answers"."""
    return {"text": text, "gold": gold, "predicted": predicted, **more, "place": place_of(example)}


def label_mistake(example: Example, text: str, gold: str, predicted: str, **more: Any) -> Row:
    return answer_row(example, text, gold, predicted, **more, labels=[gold, predicted])


def surest_first(mistakes: list[Row]) -> list[Row]:
    return sorted(mistakes, key=lambda row: -row["score"])


def number_tables(examples: Sequence[Example], gold: Array, predicted: Array, errors: Array) -> dict[str, list[Row]]:
    pairs = list(zip(gold.tolist(), predicted.tolist(), strict=True))
    worst = [row for row in (-errors).argsort(kind="stable") if errors[row]]
    return {
        "scatter": [{"gold": a, "predicted": b} for a, b in pairs],
        "mistakes": [answer_row(examples[row], shown_text(examples[row]), *pairs[row]) for row in worst],
    }


def word_overlap(predicted: list[str], gold: list[str]) -> float:
    """The F1 of two bags of words."""
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold)) if predicted or gold else 1.0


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
        "mistakes": surest_first(mistakes),
    }
