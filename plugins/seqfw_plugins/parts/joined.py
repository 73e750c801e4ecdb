"""A batch's texts as one row, so that nothing is computed over their padding.

The row is made of lines of `LINE` characters, and each text begins a line. So a sum over a text is a few short products
and one scatter, whatever its batch mates are.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LINE = 16


class Joined(NamedTuple):
    """Tokenized texts, one after another. Before each is a margin, of characters and of tokens that are 0."""

    folded: Tensor
    """[lines × LINE] As in `Tokens`."""
    keys: Tensor
    """[tokens]"""
    starts: Tensor
    """[tokens] Places in the row."""
    texts: Tensor
    """[lines, 1] The number of the text that each belongs to."""
    size: int
    """The number of texts."""


def join(characters: Tensor, margin: int) -> tuple[Tensor, Tensor]:
    """[batch, characters] → the row, with −1 in each margin (of 1 to `LINE` places); and each line's text."""
    marked = functional.pad(characters, (margin, 0), value=-1)
    count = (characters.shape[1] + (margin + LINE - 1)) // LINE
    padded = functional.pad(marked, (0, count * LINE - marked.shape[1]))
    lines = padded.reshape(characters.shape[0], count, LINE)
    number = torch.arange(count, device=characters.device)
    # A text may hold NULs, so it ends only with its last line that has something else.
    kept = number <= (lines.amax(2).sign() * number).amax(1, keepdim=True)
    texts = kept.nonzero()[:, :1]
    torch._check(texts.shape[0] >= 1)
    return lines[kept].flatten(), texts
