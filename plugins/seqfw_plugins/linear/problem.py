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


class Solution(NamedTuple):
    weight: Floats
    """[features, outputs]"""
    bias: Floats
