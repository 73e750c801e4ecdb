"""Groups examples of like length into batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from seqfw.data.ragged import Array
from seqfw.spec.train import TrainOptions


@dataclass
class Batches:
    """Training data, addressed by row."""

    MIN_COUNT: ClassVar[int] = 20
    """A small data set gets smaller batches, so that an epoch still has about this many updates."""

    lengths: Array
    """Each row's number of tokens."""
    collate: Callable[[Array], Any]
    """Makes the batch that `Head.loss` takes. The tensors in it are moved to the device."""
    weights: Array | None = None
    """How many terms each row adds to the mean loss, if not one. It lets workers share a batch exactly."""

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Array]:
        """One epoch: the rows of each batch, in the order of training."""
        size = min(options.batch_size, max(4, len(self.lengths) // self.MIN_COUNT))
        batches = list(pack(self.order(generator), self.lengths, size, options.batch_tokens))
        return [batches[index] for index in generator.permutation(len(batches))]

    def order(self, generator: np.random.Generator) -> Array:
        """The rows by length. A little noise gives a row other batch mates in each epoch."""
        return np.argsort(self.lengths * generator.uniform(0.95, 1.05, len(self.lengths)))

    def weight(self, rows: Array) -> int:
        return len(rows) if self.weights is None else int(self.weights[rows].sum())


def pack(order: Array, lengths: Array, max_rows: int, max_cells: int) -> Iterator[Array]:
    """Cuts `order` into batches whose padded size is within `max_cells`, or that hold one row."""
    start = 0
    while start < len(order):
        rows = order[start : start + max_rows]
        padded = np.maximum.accumulate(lengths[rows]) * np.arange(1, len(rows) + 1)
        count = max(int(np.searchsorted(padded, max_cells, side="right")), 1)
        yield rows[:count]
        start += count


def to_device(batch: Any, device: torch.device) -> Any:
    """Moves a tensor, or the tensors in nested tuples and dicts."""
    if isinstance(batch, Tensor):
        return batch.to(device)
    if isinstance(batch, dict):
        return {key: to_device(value, device) for key, value in batch.items()}
    if isinstance(batch, tuple):
        moved: Sequence[Any] = [to_device(part, device) for part in batch]
        return type(batch)(*moved) if hasattr(batch, "_fields") else tuple(moved)
    return batch
