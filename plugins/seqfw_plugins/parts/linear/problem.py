"""What a solver is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqfw.data import Array

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Places = NDArray[np.int32]
Csr = tuple[Ints, NDArray[np.int32], Floats]
"""Sparse rows: their starts, then the entries' feature indices and values."""

_LEVELS = 127


class Solution(NamedTuple):
    weight: Floats
    """[features, outputs], or [features, kept] with `places`."""
    bias: Floats
    places: Places | None = None
    """The output that each weight is for, where a feature keeps only some."""

    def weights_of(self, output: int) -> Floats:
        """[features]"""
        return self.weight[:, output] if self.places is None else (self.weight * (self.places == output)).sum(1)

    def times(self, factor: float) -> "Solution":
        return Solution(self.weight * np.float32(factor), self.bias * np.float32(factor), self.places)

    def rounded(self) -> "Solution":
        """With 255 values of weights, so that a file spends a byte on each. They lie closer near 0."""
        sizes = np.abs(self.weight)
        largest = max(float(sizes.max()), 1e-30)
        sizes *= _LEVELS**2 / largest
        np.square(np.sqrt(sizes, out=sizes).round(out=sizes), out=sizes)
        sizes *= largest / _LEVELS**2
        return self._replace(weight=np.copysign(sizes, self.weight, out=sizes))


@dataclass(frozen=True)
class Problem:
    x: Csr
    """Rows should have about unit norm, and no repeated index."""
    y: Array
    """The head's target for each row."""
    rows: Ints
    """Those to learn from."""
    features: int
    outputs: int
    cost: float
    seed: int = 0
    threads: int = 1
    """The solution does not depend on it."""
    start: Solution | None = None
    """The weights are drawn towards these, and not towards 0."""
    importance: Floats | None = None
    """For each row, a factor on its cost."""
    groups: Ints | None = None
    """For each row, a number that its copies share, so that they stay in one fold."""
    kept: int = 0
    """If not 0, each feature keeps only this many outputs."""
    is_last: bool = True
    """If false, the solution is only the `start` of another, so it needs no calibration."""
    report: Callable[[float], None] = lambda fits: None
    """Is told of each piece of work, as a share of one fit."""

    def costs(self, rows: Ints) -> Floats:
        factors = np.ones(len(rows), np.float32) if self.importance is None else self.importance[rows]
        return factors * np.float32(self.cost)

    def groups_of(self, rows: Ints) -> Ints:
        return rows if self.groups is None else self.groups[rows]

    def start_of(self, output: int, factor: float = 1.0) -> tuple[Floats, float]:
        """One output's first weights and bias."""
        if self.start is None:
            return np.zeros(self.features, np.float32), 0.0
        return self.start.weights_of(output) * np.float32(factor), float(self.start.bias[output]) * factor
