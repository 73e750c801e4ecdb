"""Rows of different lengths in one flat array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array of any type."""


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths in one flat array."""

    values: Array
    offsets: NDArray[np.int64]
    """Row i is `values[offsets[i] : offsets[i + 1]]`."""

    @classmethod
    def of(cls, values: Array, lengths: Array | Sequence[int]) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def between(self, first: int, end: int) -> "Ragged":
        """A copy of those rows."""
        offsets = self.offsets[first : end + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]].copy(), offsets - offsets[0])

    def positions(self, rows: Array) -> NDArray[np.int64]:
        """Where the values of `rows` lie, one row after another."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        shifts = self.offsets[rows] - (lengths.cumsum() - lengths)
        return np.repeat(shifts, lengths) + np.arange(lengths.sum())  # type: ignore[no-any-return]

    def padded(self, rows: Array, until: Array | None = None) -> NDArray[np.int64]:
        """[rows, longest] Those rows; or, with `until`, the rows from each until that one, joined."""
        return padded(self.values, self.offsets[rows], self.offsets[rows + 1 if until is None else until])


def padded(values: Array, starts: Array, ends: Array) -> NDArray[np.int64]:
    """[slices, longest] The slices of `values`, padded with 0 to a width of at least 1."""
    index = starts[:, None] + np.arange((ends - starts).max(initial=1))
    real = index < ends[:, None]
    rows = np.zeros(index.shape, np.int64)
    rows[real] = values[index[real]]
    return rows


def flat_code_points(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def code_points(texts: Sequence[str]) -> NDArray[np.int32]:
    """[texts, longest] Padded with 0 to a width of at least 1."""
    width = max(max(map(len, texts), default=0), 1)
    return np.array(texts, dtype=f"<U{width}").view(np.int32).reshape(len(texts), width)
