"""An objective learns word vectors from a corpus."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.options import Options


@dataclass(frozen=True)
class Stream:
    """A corpus as a file of int32: each token's index in the vocabulary, or `RARE`, or `LINE_END`."""

    path: Path

    RARE = -1
    LINE_END = -2

    def __len__(self) -> int:
        return self.path.stat().st_size // 4

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """Maps that part alone, so that memory does not follow the corpus."""
        return np.asarray(np.memmap(self.path, np.int32, "r", 4 * start, (min(stop, len(self)) - start,)))


class Objective(Component, ABC):
    """Updates its own weights, on the CPU. `counts` [words] says how often each word occurs."""

    def __init__(self, options: Options, counts: Tensor, dim: int) -> None:
        super().__init__(options)

    @abstractmethod
    def prepare(self, stream: Stream, threads: int, seed: int) -> int:
        """Called once before `learn`. Returns the number of jobs in an epoch."""

    @abstractmethod
    def learn(self, job: int, rate: float, seed: int) -> tuple[float, int]:
        """Does one job, while other threads do others. Returns the sum of some loss terms, and their number."""

    @abstractmethod
    def vectors(self) -> Tensor:
        """[words, dim] The result."""
