"""More steps over one long row of values, beside those of `seqfw.layers.flat`."""

import torch
from torch import Tensor

from seqfw.layers.flat import places_of


def following(values: Tensor, fill: int = 0) -> Tensor:
    """Each place's right neighbour."""
    return torch.cat([values, values.new_full((1,), fill)])[1:]


def next_chosen(chosen: Tensor) -> Tensor:
    """For each place, the nearest chosen one, there or to its right."""
    return places_of(chosen).gather(0, chosen.long().cumsum(0) - chosen.long())


def group_sums(values: Tensor, groups: Tensor) -> Tensor:
    """For each place, the sum over its group. Groups are numbered from 0, and no higher than the places."""
    return torch.zeros_like(values).scatter_add(0, groups, values).gather(0, groups)
