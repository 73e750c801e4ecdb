"""Counts int64 keys in arrays, so that memory follows the number of distinct keys."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Keys = NDArray[np.int64]

_BUFFER = 4_000_000
_MOST_KEYS = 12_000_000
"""Past this many distinct keys, the rarer half are forgotten. One that comes again is then counted too low."""


class KeyCounter:
    """Counts the int64 keys [any] that it is given, one array at a time."""

    def __init__(self) -> None:
        self._keys: Keys = np.zeros(0, np.int64)
        self._counts: Keys = np.zeros(0, np.int64)
        self._waiting: list[Keys] = []
        self._size = 0

    def add(self, keys: Keys) -> None:
        self._waiting.append(keys)
        self._size += len(keys)
        if self._size > _BUFFER:
            self._merge()

    def commonest(self, min_count: int = 1, max_size: int | None = None) -> tuple[Keys, Keys]:
        """Keys and their counts, the commonest first."""
        self._merge()
        kept = np.flatnonzero(self._counts >= min_count)
        kept = kept[np.argsort(-self._counts[kept], kind="stable")[:max_size]]
        return self._keys[kept], self._counts[kept]

    def _merge(self) -> None:
        if not self._size:
            return
        keys, counts = np.unique(np.concatenate(self._waiting), return_counts=True)
        self._waiting, self._size = [], 0
        place = np.searchsorted(self._keys, keys)
        known = place < len(self._keys)
        known[known] = self._keys[place[known]] == keys[known]
        self._counts[place[known]] += counts[known]
        self._keys = np.insert(self._keys, place[~known], keys[~known])
        self._counts = np.insert(self._counts, place[~known], counts[~known])
        if len(self._keys) > _MOST_KEYS:
            kept = self._counts > np.median(self._counts)
            self._keys, self._counts = self._keys[kept], self._counts[kept]


def add_keys(earlier: Tensor, keys: Tensor) -> Tensor:
    """The earlier keys in their places, and then those of `keys` that are new."""
    return torch.cat([earlier, keys[~torch.isin(keys, earlier)]])


def add_counts(earlier: Tensor, earlier_counts: Tensor, keys: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """As `add_keys`, with each key's count in both."""
    merged = add_keys(earlier, keys)
    totals = torch.cat([earlier_counts, earlier_counts.new_zeros(len(merged) - len(earlier))])
    ordered, places = merged.sort()
    return merged, totals.index_add(0, places[torch.searchsorted(ordered, keys)], counts)
