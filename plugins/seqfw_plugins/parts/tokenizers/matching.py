"""Cuts words into the longest pieces that a vocabulary holds, from left to right."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors, loop
from seqfw.layers import POWERS, Lookup, word_keys

MARK = "##"
"""Stands before the spelling of a piece that is marked, such as one inside a word."""

_MARK_KEY = int(word_keys([MARK]))
_MARK_SHIFT = int(POWERS[len(MARK) - 1])


def marked_keys(keys: Tensor, marked: Tensor) -> Tensor:
    """Where `marked` is true, the key of the same spelling after a `MARK`."""
    return keys * torch.where(marked, _MARK_SHIFT, 1) + torch.where(marked, _MARK_KEY, 0)


class LongestMatch(nn.Module):
    """`keys` are those of the pieces, and no piece has more than `longest` characters, or a space."""

    powers: Tensor
    places: Tensor

    def __init__(self, keys: Tensor, longest: int) -> None:
        super().__init__()
        self.lookup = Lookup(keys)
        self.register_buffer("powers", torch.tensor(POWERS[:longest]), persistent=False)
        self.register_buffer("places", torch.arange(longest), persistent=False)

    def forward(self, folded: Tensor, marked: Tensor, certain: Tensor) -> tuple[Tensor, Tensor]:
        """All are [batch, characters]. A piece is `marked` if its first character is. One is `certain` to
        begin at the first character, and at some others. A character that begins no match stands alone.

        Returns whether a piece begins at each character (1 or 0), and the longest match there, or 0.
        """
        sizes = self.sizes(self.matches(folded, marked))
        return walk(sizes, certain), sizes

    def matches(self, folded: Tensor, marked: Tensor | None = None) -> Tensor:
        """[batch, characters, longest] The piece of each size that begins at each character, from 1; or 0."""
        position = torch.arange(folded.shape[1], device=folded.device)
        padded = functional.pad(folded, (0, len(self.places)), value=ord(" "))
        ahead = (position[:, None] + self.places).flatten().expand(folded.shape[0], -1)
        keys = (padded.gather(1, ahead).reshape(*folded.shape, len(self.places)) * self.powers).cumsum(2)
        found: Tensor = self.lookup(keys if marked is None else marked_keys(keys, marked[:, :, None]))
        return found

    def sizes(self, matches: Tensor) -> Tensor:
        """[batch, characters] The size of the longest of the `matches`, or 0."""
        return (matches.sign() * (self.places + 1)).amax(2)


def walk(sizes: Tensor, certain: Tensor) -> Tensor:
    """[batch, characters] 1 where a piece begins, going by `sizes` from each place where one is `certain` to."""
    jumps = torch.arange(sizes.shape[1], device=sizes.device) + sizes.clamp(min=1)
    # Past the end lies the start, where a piece begins anyway.
    return loop(_double, (certain.long(), jumps * (jumps < sizes.shape[1])))[0]


def _double(state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
    """Each round jumps over twice as many pieces, so that text with no spaces needs few rounds too."""
    begins, jumps = state
    more = begins.scatter(1, jumps * begins, torch.ones_like(begins))
    return more.sum() > begins.sum(), (more, jumps.gather(1, jumps))
