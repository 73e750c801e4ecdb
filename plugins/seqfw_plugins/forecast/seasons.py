"""How many rows a series' season has."""

from collections.abc import Sequence

import numpy as np

from seqfw.data import Array, Example
from seqfw_plugins.forecast.series.clock import Clock

_LONGEST = 400
_LEAST_CORRELATION = 0.15


def find_season(examples: Sequence[Example], series: Sequence[Array]) -> int:
    """By the dates; or else the first lag at which the series' changes clearly repeat; or else 1."""
    if "clock" in examples[0] and (season := Clock(*examples[0]["clock"]).season()):
        return season
    longest = min(max(map(len, series)) // 3, _LONGEST)
    correlations = np.mean([_autocorrelation(values, longest + 2) for values in series[:: len(series) // 500 + 1]], 0)
    inner = correlations[1:-1]
    peaks = np.flatnonzero((inner > correlations[:-2]) & (inner >= correlations[2:])) + 1
    least = max(_LEAST_CORRELATION, 4 / np.sqrt(sum(map(len, series))))
    if not len(peaks) or correlations[peaks].max() < least:
        return 1
    return int(peaks[correlations[peaks] > 0.8 * correlations[peaks].max()][0])


def _autocorrelation(values: Array, lags: int) -> Array:
    """[lags] Of the changes, as a trend would hide the season."""
    changes = np.nan_to_num(np.diff(values[-20 * _LONGEST :].astype(float)))
    changes -= changes.sum() / max(len(changes), 1)
    products = np.fft.irfft(abs(np.fft.rfft(changes, 2 * (len(changes) + lags))) ** 2)[:lags]
    return products / products[0] if products[0] > 0 else np.zeros(lags)


def carried_forward(values: Array, season: int) -> Array:
    """[rows, columns] A missing value becomes that of a season before, or else of the row before."""
    filled = values.astype(float)
    for row, column in np.argwhere(np.isnan(values)).tolist():
        earlier = filled[row - season, column] if row >= season else np.nan
        filled[row, column] = filled[row - 1, column] if np.isnan(earlier) and row else earlier
    return filled


def naive_error(values: Array, season: int) -> Array:
    """[columns] The mean error of repeating the value of a season before, by which MASE divides."""
    lag = season if len(values) > season else 1
    errors = abs(values[lag:].astype(float) - values[:-lag])
    mean: Array = np.nansum(errors, 0) / (~np.isnan(errors)).sum(0).clip(min=1)
    return mean
