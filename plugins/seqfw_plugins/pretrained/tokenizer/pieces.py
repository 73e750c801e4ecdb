"""Finds a vocabulary's spellings in a stream."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from seqfw.layers import POWERS, word_keys
from seqfw_plugins.parts.tokenizers.matching import LongestMatch, walk
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported
from seqfw_plugins.pretrained.tokenizer.stream import Stored

_NUL = "\ud800"
"""Spells U+0000, which would add nothing to a key."""


class Pieces(nn.Module):
    """`ids` has the id for no match, and then one for each of the `keys`."""

    ids: Tensor

    def __init__(self, keys: Tensor, ids: Tensor, longest: int) -> None:
        super().__init__()
        self.matching = LongestMatch(keys, longest)
        self.register_buffer("ids", ids.long(), persistent=False)

    def forward(self, points: Tensor, certain: Tensor, marked: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Takes the longest piece again and again, from each place where one is `certain` to begin.

        Returns, for each place: whether a piece begins there, and the size (or 0) and id of the longest there.
        """
        matches = self.matches(points, marked)[None]
        sizes = self.matching.sizes(matches)
        longest = matches.gather(2, (sizes - 1).clamp(min=0)[:, :, None]).flatten()
        return walk(sizes, certain[None]).flatten().bool(), sizes.flatten(), self.ids.gather(0, longest)

    def matches(self, points: Tensor, marked: Tensor | None = None) -> Tensor:
        """[places, longest] The row of `ids` for the piece of each size that begins at each place."""
        spelt = torch.where(points == 0, ord(_NUL), points)
        return self.matching.matches(spelt[None], None if marked is None else marked[None]).squeeze(0)


def piece_tables(ids: Mapping[str, int], otherwise: int) -> Stored:
    """The arguments of `Pieces`."""
    longest = max(map(len, ids))
    if longest > len(POWERS) - 2:
        raise unsupported(f"a piece of {longest} characters")
    table = torch.tensor([otherwise, *ids.values()], dtype=torch.int32)
    return {"keys": word_keys([piece.replace("\0", _NUL) for piece in ids]), "ids": table, "longest": longest}
