"""Batches in which some sentences are joined to the next, so that a model learns to read documents."""

import numpy as np
import torch

from seqfw.data import Array, Ragged
from seqfw.interfaces import Batches, Tokens, TrainOptions
from seqfw.layers import Tokenized
from seqfw_plugins.tag.swapping import VARIANTS, Swapper

_LONG = 100
"""A text with more tokens is a document already."""


class JoinedBatches(Batches):
    """A row has the first text, the one after the last, and the `swapper`'s variant of them."""

    def __init__(self, texts: Tokenized, tags: Array, joining: float, swapper: Swapper | None = None) -> None:
        super().__init__(texts.lengths, self._collate)
        self.texts, self.tags, self.joining, self.swapper = texts, Ragged(tags, texts.keys.offsets), joining, swapper

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Array]:
        variant = int(generator.integers(VARIANTS)) if self.swapper else 0
        lengths = self.swapper.lengths(variant) if self.swapper else self.lengths
        long = lengths > _LONG
        apart = (generator.random(len(long)) >= self.joining) | long | np.r_[True, long[:-1]]
        firsts = np.flatnonzero(apart)
        rows = np.stack([firsts, np.r_[firsts[1:], len(long)], np.full_like(firsts, variant)], 1)
        joined = Batches(np.add.reduceat(lengths, firsts), self.collate)
        return [rows[batch] for batch in joined.plan(generator, options)]

    def weight(self, rows: Array) -> int:
        """The tokens before any swap."""
        return int(np.diff(self.texts.keys.offsets[rows[:, :2]]).sum())

    def _collate(self, rows: Array) -> tuple[Tokens, torch.Tensor]:
        if not self.swapper:
            return self.texts.batch(*rows.T[:2]), torch.from_numpy(self.tags.padded(*rows.T[:2]))
        texts, places = self.swapper.swapped(rows)
        tags, every = Ragged(self.tags.values[places], texts.keys.offsets), np.arange(len(rows))
        return texts.batch(every), torch.from_numpy(tags.padded(every))
