"""Cuts series into windows of the past, each with the rows that follow it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seqfw.data import Array
from seqfw.interfaces import Batches, TrainOptions

_EPOCH = 64_000
"""The most windows in an epoch."""
_SHORTENED = 0.05
"""The share of windows that lose their first rows in training, as a new series lacks them."""


class Windows(Batches):
    """A row is an origin: the first step that is forecast. Beyond its series' ends, a window holds NaN.

    `firsts` gives each series' earliest origin.
    """

    def __init__(
        self, series: Sequence[Array], firsts: Sequence[int], targets: list[int], window: int, horizon: int
    ) -> None:
        self.window, self.steps = window, np.arange(-window, horizon)
        margin = np.full((max(window, horizon), series[0].shape[1]), np.nan, np.float32)
        self.values = np.concatenate([margin, *(part for values in series for part in (values, margin))])
        origins, recency, start = [], [], len(margin)
        for values, first in zip(series, firsts, strict=True):
            given = np.flatnonzero(~np.isnan(values[:, targets]).all(1))
            usable = given[1:][(given[1:] >= first) & (np.diff(given) <= window)]
            origins.append(start + usable)
            recency.append(np.minimum(usable / min(len(values), 2 * window), 1) ** 2)
            start += len(values) + len(margin)
        self.origins, self.odds = np.concatenate(origins), np.concatenate(recency)
        super().__init__(np.ones(len(self.origins), np.int64), self._shortened)

    def at(self, rows: Array) -> Tensor:
        """[rows, window + horizon, columns]"""
        return torch.from_numpy(self.values[self.origins[rows, None] + self.steps])

    def sample(self, generator: np.random.Generator, count: int) -> Array:
        """Origins that have little past are drawn less often."""
        return generator.choice(len(self.origins), min(count, len(self.origins)), p=self.odds / self.odds.sum())

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Array]:
        rows = self.sample(generator, _EPOCH)
        return np.array_split(rows, min(max(len(rows) // options.batch_size, self.MIN_COUNT), len(rows)))

    def _shortened(self, rows: Array) -> Tensor:
        windows, generator = self.at(rows), np.random.default_rng(rows)
        for row in np.flatnonzero(generator.random(len(rows)) < _SHORTENED):
            windows[row, : self.window - int(self.window ** generator.random())] = np.nan
        return windows
