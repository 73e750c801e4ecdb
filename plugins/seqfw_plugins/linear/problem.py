"""What a solver is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqfw.data import Array

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Csr = tuple[Ints, NDArray[np.int32], Floats]
"""Sparse rows: their starts, then the entries' feature indices and values."""


class Solution(NamedTuple):
    weight: Floats
    """[features, outputs]"""
    bias: Floats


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

    def costs(self, rows: Ints) -> Floats:
        factors = np.ones(len(rows), np.float32) if self.importance is None else self.importance[rows]
        return factors * np.float32(self.cost)

    def start_of(self, output: int, factor: float = 1.0) -> tuple[Floats, float]:
        """One output's first weights and bias."""
        if self.start is None:
            return np.zeros(self.features, np.float32), 0.0
        return self.start.weight[:, output] * np.float32(factor), float(self.start.bias[output]) * factor
