"""Chooses the probability above which each label is given."""

import numpy as np

from seqfw.data import Array

DEFAULT = 0.5


def fit_thresholds(probabilities: Array, targets: Array) -> Array:
    """[labels] Both arguments are [examples, labels], for examples that the model did not learn.

    An answer raises an F1 of f if it is right more often than f / 2. For macro F1, f is the label's own best, and
    for micro F1 that of all labels together. Each threshold serves both, by taking the mean of the two.
    """
    thresholds = np.full(targets.shape[1], DEFAULT, np.float32)
    micro_f1 = _best_f1(probabilities.ravel(), targets.ravel()) if targets.any() else 0
    for label in np.flatnonzero(targets.any(0)):
        scores, wanted = probabilities[:, label], targets[:, label]
        price = (_best_f1(scores, wanted) + micro_f1) / 4
        cuts, right, answered = _cuts(scores, wanted)
        gains = right - price * answered
        if gains.max() > 0:
            thresholds[label] = cuts[gains.argmax()]
    return thresholds


def _best_f1(scores: Array, wanted: Array) -> float:
    _, right, answered = _cuts(scores, wanted)
    return float((2 * right / (answered + wanted.sum())).max())


def _cuts(scores: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """Each threshold halfway between two scores, with the right answers above it, and all answers above it."""
    order = np.argsort(-scores, kind="stable")
    falling = np.r_[scores[order], 0]
    last = np.flatnonzero(np.r_[falling[:-2] > falling[1:-1], True])  # equal scores stay together
    return (falling[last] + falling[last + 1]) / 2, wanted[order].cumsum()[last], last + 1
