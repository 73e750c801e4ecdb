"""Batches in which some sentences are joined to the next, so that a model learns to read documents."""

import numpy as np
import torch

from seqfw.data import Array, Ragged
from seqfw.interfaces import Batches, Tokens, TrainOptions
from seqfw.layers import Tokenized

_LONG = 100
"""A text with more tokens is a document already."""


class JoinedBatches(Batches):
    """A row is a pair: the first text, and the one after the last."""

    def __init__(self, texts: Tokenized, tags: Array, joining: float) -> None:
        super().__init__(texts.lengths, self._collate)
        self.texts, self.tags, self.joining = texts, Ragged(tags, texts.keys.offsets), joining

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Array]:
        long = self.lengths > _LONG
        apart = (generator.random(len(long)) >= self.joining) | long | np.r_[True, long[:-1]]
        firsts = np.flatnonzero(apart)
        rows = np.stack([firsts, np.r_[firsts[1:], len(long)]], 1)
        lengths = np.diff(self.texts.keys.offsets[rows])[:, 0]
        return [rows[batch] for batch in Batches(lengths, self.collate).plan(generator, options)]

    def weight(self, rows: Array) -> int:
        return int(np.diff(self.texts.keys.offsets[rows]).sum())

    def _collate(self, rows: Array) -> tuple[Tokens, torch.Tensor]:
        return self.texts.batch(*rows.T), torch.from_numpy(self.tags.padded(*rows.T))
