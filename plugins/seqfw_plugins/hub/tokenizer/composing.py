"""What Unicode's normal forms do after decomposing: put marks in order and, for NFC and NFKC, compose."""

import unicodedata

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.control import Tensors, loop
from seqfw.layers import CodePointTable, Lookup, paged
from seqfw_plugins.hub.tokenizer.characters import TABLE_SIZE, library_part, repertoire
from seqfw_plugins.hub.tokenizer.mapping import Forms
from seqfw_plugins.hub.tokenizer.stream import Stored, Stream, group_minima, last_chosen, places_of, positions, previous

_SHIFT = 2**32
"""A pair's key is its first code point times this, plus its second."""
_NOWHERE = 2**30


class Canonical(nn.Module):
    """`table` has the combining classes. Each of the `pairs` composes into the same row of `composites`, from 1."""

    composites: Tensor

    def __init__(self, table: dict[str, Tensor], pairs: Tensor, composites: Tensor) -> None:
        super().__init__()
        self.table = CodePointTable(table)
        self.pairs = Lookup(pairs) if len(pairs) else None
        self.register_buffer("composites", composites, persistent=False)

    def forward(self, stream: Stream) -> Stream:
        combining = self.table(stream.points, "combining")[0].long()
        rank = (combining == 0).long().cumsum(0) * 256 + combining
        order = (rank * rank.shape[0] + positions(rank)).argsort()  # no ties, which runtimes break differently
        # The library deals offsets out in order: each result uses up as many given characters as it weighs.
        given = stream.starts != previous(stream.starts)
        points, weights = stream.points.gather(0, order), given.long().gather(0, order)
        if self.pairs:
            points, weights, _ = loop(self._compose, (points, weights, combining.gather(0, order)))
            torch._check(points.shape[0] >= 2)
        source = places_of(given).gather(0, weights.cumsum(0) - weights.clamp(min=1))
        return stream.at(source)._replace(points=points)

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
        change = self.composites.gather(0, pair) - points.gather(0, starter)
        points = points.scatter_add(0, starter, change * taken)
        weights = weights.scatter_add(0, starter, weights * taken)
        kept = places_of(~taken)
        return taken.long().sum() > 0, tuple(part.gather(0, kept) for part in (points, weights, combining))


def canonical(composable: Forms) -> Stored:
    """`composable` has the canonical decompositions, or nothing if the form is a decomposed one."""
    nfd, nfc = (library_part("normalizer", {"type": name}).normalize_str for name in ("NFD", "NFC"))
    combining = np.zeros(TABLE_SIZE, np.uint8)
    for mark in filter(unicodedata.combining, repertoire()):
        between = f"\u0345{mark}\u0334"  # the highest class and the lowest, which swap if the library knows the mark
        if nfd(between) != between:
            combining[ord(mark)] = unicodedata.combining(mark)
    composites = {
        ord(nfc(form[:-1])) * _SHIFT + ord(form[-1]): point
        for point, form in composable.items()
        if nfc(form) == chr(point)
    }
    return {
        "kind": "canonical",
        "table": paged(combining=combining),
        "pairs": torch.tensor(list(composites), dtype=torch.int64),
        "composites": torch.tensor([0, *composites.values()], dtype=torch.int32),
    }
