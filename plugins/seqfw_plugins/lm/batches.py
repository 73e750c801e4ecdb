"""Running text, cut into parallel rows. A row goes on where the same row of the batch before it stopped."""

import math

import numpy as np
import torch
from torch import Tensor

from seqfw.data import Array
from seqfw.interfaces import Batches, TrainOptions


class StreamBatches(Batches):
    """A row is a position in the stream, which is read as a ring."""

    def __init__(self, stream: Tensor, steps: int) -> None:
        super().__init__(np.array([len(stream)]), self._collate)
        self.stream, self.steps = stream[1:], steps  # the boundary at its end is the one at its start

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Array]:
        size = len(self.stream)
        most_for_enough_batches = size // (self.steps * Batches.MIN_COUNT)
        batch_size = max(min(options.batch_size, options.batch_tokens // self.steps, most_for_enough_batches), 1)
        length = math.ceil(size / batch_size)
        starts = generator.integers(size) + np.arange(batch_size) * length
        return [starts + step for step in range(0, length, self.steps)]

    def _collate(self, rows: Array) -> tuple[Tensor, Tensor]:
        places = torch.from_numpy(rows)[:, None] + torch.arange(self.steps + 1)
        tokens = self.stream[places % len(self.stream)].long()
        return tokens[:, :-1], tokens[:, 1:]
