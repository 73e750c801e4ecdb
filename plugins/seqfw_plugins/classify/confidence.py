"""How far a model's scores can be trusted. `confidence` and `right` have an item for each answer."""

import math
from typing import Any

import numpy as np

from seqfw.data import Array

_BINS = 10
_SHARES = (1.0, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25)


def calibration(confidence: Array, right: Array) -> tuple[list[dict[str, Any]], float]:
    """The accuracy in each range of scores, and the expected calibration error: its mean distance from the score."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    table, error = [], 0.0
    for number in np.unique(bins):
        inside = bins == number
        score, accuracy = float(confidence[inside].mean()), float(right[inside].mean())
        scores = f"{number / _BINS:.1f}-{(number + 1) / _BINS:.1f}"
        table.append({"scores": scores, "examples": int(inside.sum()), "mean_score": score, "accuracy": accuracy})
        error += abs(score - accuracy) * float(inside.mean())
    return table, error


def share_answered(confidence: Array, right: Array) -> list[dict[str, Any]]:
    """The accuracy of the surest answers alone, and the score that they reach."""
    falling = np.sort(confidence)[::-1]
    table = []
    for least in dict.fromkeys(float(falling[math.ceil(share * len(falling)) - 1]) for share in _SHARES):
        kept = confidence >= least
        table.append({"answered": float(kept.mean()), "least_score": least, "accuracy": float(right[kept].mean())})
    return table
