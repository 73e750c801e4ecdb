"""A batch's texts as one row, so that nothing is computed over their padding."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

MARK = -1
"""Stands before and after each text."""

UNIT = 2.0**26
"""`totals` counts in steps of one over this. A text's total must stay under 2⁶³ of them."""


class Row(NamedTuple):
    """Texts one after another, each between two marks. Both are [places]."""

    units: Tensor
    """Folded characters, or tokens' keys. A mark is 0, as padding is."""
    marks: Tensor


class Joined(NamedTuple):
    characters: Row
    words: Row
    size: int
    """The number of texts."""


def join(characters: Tensor) -> Tensor:
    """[batch, characters] → one row, with no padding but the marks."""
    # A text may hold NULs, so it ends only where its sum stops growing.
    sums = characters.cumsum(1)
    kept = functional.pad(sums, (2, 1), value=-1) < sums.amax(1, keepdim=True)
    return chosen(functional.pad(characters, (1, 2), value=MARK), kept)


def chosen(values: Tensor, kept: Tensor) -> Tensor:
    """The `values` that are `kept`, in one row. Among them are a text's two marks."""
    row = values.masked_select(kept)
    torch._check(row.shape[0] >= 2)
    return row


def totals(steps: Tensor, marks: list[Tensor]) -> Tensor:
    """[rows, places] → each row's sum over each text, flat. The values come multiplied by `UNIT`, and so do the sums.

    `marks` are those of the `Row`s that lie end to end along the places.
    """
    return differences(chosen(steps.flatten().long().cumsum(0), torch.cat(marks * len(steps)))[1::2])


def differences(running: Tensor) -> Tensor:
    """[texts, ...] A running sum at each text's end → each text's own sum.

    Whole numbers add up exactly, so that it does not depend on the texts before.
    """
    return (running - functional.pad(running, (0, 0) * (running.dim() - 1) + (1, -1))).float()
