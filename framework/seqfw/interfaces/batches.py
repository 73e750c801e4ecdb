"""Groups examples of like length into batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seqfw.spec.train import TrainOptions

Rows = NDArray[np.int64]

MIN_BATCHES = 20
"""A small data set gets smaller batches, so that an epoch still has about this many updates."""


@dataclass
class Batches:
    """Training data, addressed by row."""

    lengths: Rows
    """Each row's number of tokens."""
    collate: Callable[[Rows], Any]
    """Makes the batch that `Head.loss` takes. The tensors in it are moved to the device."""
    weights: Rows | None = None
    """How many terms each row adds to the mean loss, if not one. It lets workers share a batch exactly."""

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Rows]:
        """One epoch: the rows of each batch, in the order of training."""
        return by_length(self.lengths, generator, options)

    def weight(self, rows: Rows) -> int:
        return len(rows) if self.weights is None else int(self.weights[rows].sum())


def by_length(
    lengths: Rows, generator: np.random.Generator, options: TrainOptions, order: Rows | None = None
) -> list[Rows]:
    size = min(options.batch_size, max(4, len(lengths) // MIN_BATCHES))
    if order is None:  # a little noise gives a row other batch mates in each epoch
        order = np.argsort(lengths * generator.uniform(0.95, 1.05, len(lengths)))
    batches = list(pack(order, lengths, size, options.batch_tokens))
    return [batches[index] for index in generator.permutation(len(batches))]


def pack(order: Rows, lengths: Rows, max_rows: int, max_cells: int) -> Iterator[Rows]:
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
