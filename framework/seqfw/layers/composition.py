"""What Unicode's normal forms do after decomposing: put marks in order and, for NFC and NFKC, compose."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seqfw.control import Tensors, loop
from seqfw.layers.flat import group_minima, last_chosen, places_of, positions, previous
from seqfw.tensors.lookup import Lookup
from seqfw.tensors.unicode import CodePointTable

_SHIFT = 2**32
"""A pair's key is its first code point times this, plus its second."""
_NOWHERE = 2**30


class Composition(nn.Module):
    """Composes one row [places] of code points, as NFC does. Its arguments are what `tables` returns."""

    composites: Tensor

    def __init__(self, table: dict[str, Tensor], pairs: Tensor, composites: Tensor) -> None:
        super().__init__()
        self.table = CodePointTable(table)
        self.pairs = Lookup(pairs) if len(pairs) else None
        self.register_buffer("composites", composites, persistent=False)

    @staticmethod
    def tables(combining: NDArray[np.uint8], composites: Mapping[str, str]) -> dict[str, object]:
        """From each code point's combining class, and the character that each pair of characters composes into."""
        return {
            "table": CodePointTable.paged(combining=combining),
            "pairs": torch.tensor([ord(a) * _SHIFT + ord(b) for a, b in map(tuple, composites)], dtype=torch.int64),
            "composites": torch.tensor([0, *map(ord, composites.values())], dtype=torch.int32),
        }

    def forward(self, points: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        """`points` [places] are decomposed, and the first and last are no marks. `given` is true at the first part of
        each character. Returns the new points, and for each the number of the character that it begins at.
        """
        combining = self.table(points, "combining")[0].long()
        rank = (combining == 0).long().cumsum(0) * 256 + combining
        order = (rank * rank.shape[0] + positions(rank)).argsort()  # no ties, which runtimes break differently
        # Offsets are dealt out in order: each result uses up as many given characters as it weighs.
        points, weights = points.gather(0, order), given.long().gather(0, order)
        if self.pairs:
            points, weights, _ = loop(self._compose, (points, weights, combining.gather(0, order)))
            torch._check(points.shape[0] >= 2)
        return points, weights.cumsum(0) - weights.clamp(min=1)

    def _compose(self, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """Each starter takes in the first character that it can."""
        assert self.pairs
        points, weights, combining = state
        torch._check(points.shape[0] >= 2)
        place, between = positions(points), previous(combining)
        starter = previous(last_chosen(combining == 0))
        pair = self.pairs(points.gather(0, starter) * _SHIFT + points)
        able = (pair > 0) & ((between == 0) | (between < combining))
        taken = place == group_minima(torch.where(able, place, _NOWHERE), starter, _NOWHERE)
        # On CUDA, onnxruntime cannot scatter_add a negative integer, as the change of a code point may be.
        composed = torch.zeros_like(points).scatter_add(0, starter, self.composites.gather(0, pair).long() * taken)
        points = torch.where(composed > 0, composed, points)
        weights = weights.scatter_add(0, starter, weights * taken)
        kept = places_of(~taken)
        return taken.long().sum() > 0, tuple(part.gather(0, kept) for part in (points, weights, combining))
