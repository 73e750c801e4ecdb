"""Batches of pairs."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw.data.batches import Rows, by_length
from seqfw.data.ragged import Ragged
from seqfw.interfaces import Batches, Tokens
from seqfw.interfaces.step_decoder import IGNORED
from seqfw.layers import length_mask
from seqfw.layers.corpus import Tokenized
from seqfw.layers.vocabulary import BOUNDARY
from seqfw.training.options import TrainOptions

Batch = tuple[Tokens, Tensor, Tensor]
"""The sources, what the decoder reads, and what it should predict."""


class Pairs(Batches):
    def __init__(self, sources: Tokenized, targets: Ragged) -> None:
        super().__init__(np.maximum(sources.lengths, targets.lengths + 1), self._collate, targets.lengths + 1)
        self.sources, self.targets = sources, targets

    def plan(self, generator: np.random.Generator, options: TrainOptions) -> list[Rows]:
        # By the targets' length, and within that by the sources', so that neither side has much padding.
        sources, targets = (side.lengths + generator.random(len(side)) for side in (self.sources, self.targets))
        band = (targets + generator.random(len(targets))) // 2
        return by_length(self.lengths, generator, options, np.lexsort((sources * (-1) ** band, band)))

    def _collate(self, rows: Rows) -> Batch:
        tokens = torch.from_numpy(self.targets.padded(rows))
        lengths = torch.from_numpy(np.diff(self.targets.offsets[[rows, rows + 1]], axis=0)[0])
        ended = functional.pad(tokens, (0, 1)).scatter(1, lengths[:, None], BOUNDARY)
        targets = ended.masked_fill(~length_mask(lengths + 1, ended.shape[1]), IGNORED)
        return self.sources.batch(rows), functional.pad(tokens, (1, 0), value=BOUNDARY), targets
