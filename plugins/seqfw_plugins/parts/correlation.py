"""Correlations. Where one side is constant they are undefined, and give NaN."""

import numpy as np

from seqfw.data import Array


def pearson(a: Array, b: Array) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else np.nan


def spearman(a: Array, b: Array) -> float:
    return pearson(ranks(a), ranks(b))


def ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
