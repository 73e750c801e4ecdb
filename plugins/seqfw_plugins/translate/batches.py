"""Batches of pairs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw.data import Array, Ragged
from seqfw.interfaces import IGNORED, Batches, Tokens
from seqfw.layers import Tokenized, Vocabulary, at_last, length_mask

Batch = tuple[Tokens, Tensor, Tensor]
"""The sources, what the decoder reads, and what it should predict."""

_STOPS = set(".!?。！？।")
_STOP_POINTS = torch.tensor([ord(stop) for stop in _STOPS])


class Pairs(Batches):
    """`strings` spell the targets' tokens. With the chance `unfinished`, both sides of a pair lose their stop."""

    def __init__(self, sources: Tokenized, targets: Ragged, strings: Sequence[str], unfinished: float) -> None:
        super().__init__(np.maximum(sources.lengths, targets.lengths + 1), self._collate, targets.lengths + 1)
        self.sources, self.targets, self.unfinished = sources, targets, unfinished
        self.stops = torch.tensor([string.strip() in _STOPS for string in strings])

    def order(self, generator: np.random.Generator) -> Array:
        # By the targets' length, and within that by the sources', so that neither side has much padding.
        sources, targets = (side.lengths + generator.random(len(side)) for side in (self.sources, self.targets))
        band = (targets + generator.random(len(targets))) // 2
        return np.lexsort((sources * (-1) ** band, band))

    def _collate(self, rows: Array) -> Batch:
        tokens = torch.from_numpy(self.targets.padded(rows))
        lengths = torch.from_numpy(np.diff(self.targets.offsets[[rows, rows + 1]], axis=0)[0])
        source, ended = self.sources.batch(rows), functional.pad(tokens, (0, 1))
        stopped = self.stops[at_last(ended[:, :, None], lengths)[:, 0]] & (lengths > 1)
        cut = (stopped & _ends_with_a_stop(source) & (torch.rand(len(rows)) < self.unfinished)).long()
        source, lengths = _shortened(source, source.lengths - cut), lengths - cut
        ended = ended.scatter(1, lengths[:, None], Vocabulary.BOUNDARY)
        targets = ended.masked_fill(~length_mask(lengths + 1, ended.shape[1]), IGNORED)
        return source, functional.pad(tokens, (1, 0), value=Vocabulary.BOUNDARY), targets


def _ends_with_a_stop(tokens: Tokens) -> Tensor:
    """[batch] Whether a stop is the last token, and not the only one."""
    start, end = (at_last(offsets[:, :, None], tokens.lengths) for offsets in (tokens.starts, tokens.ends))
    is_stop = torch.isin(tokens.characters.gather(1, start), _STOP_POINTS) & (end - start == 1)
    return is_stop[:, 0] & (tokens.lengths > 1)


def _shortened(tokens: Tokens, lengths: Tensor) -> Tokens:
    kept = length_mask(lengths, tokens.keys.shape[1])
    return tokens._replace(
        keys=tokens.keys * kept, starts=tokens.starts * kept, ends=tokens.ends * kept, lengths=lengths
    )
