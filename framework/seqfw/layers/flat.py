"""Steps over one long row of values, such as the characters of all a batch's texts. None pays for padding."""

import torch
from torch import Tensor

__all__ = [
    "group_minima",
    "last_chosen",
    "places_of",
    "positions",
    "previous",
    "repeat",
]


def positions(values: Tensor) -> Tensor:
    """[places] 0, 1, 2…"""
    return torch.arange(values.shape[0], device=values.device)


def previous(values: Tensor, fill: int = 0) -> Tensor:
    """Each place's left neighbour."""
    return torch.cat([values.new_full((1,), fill), values])[:-1]


def places_of(chosen: Tensor) -> Tensor:
    """The places that are chosen, which must be two or more."""
    places = chosen.nonzero().flatten()
    torch._check(places.shape[0] >= 2)
    return places


def last_chosen(chosen: Tensor) -> Tensor:
    """For each place, the nearest chosen one, there or to its left."""
    return places_of(chosen).gather(0, chosen.long().cumsum(0) - 1)


def group_minima(values: Tensor, groups: Tensor, ceiling: int) -> Tensor:
    """For each place, the least value of its group, at most `ceiling`. Groups are numbered below the places."""
    return torch.full_like(values, ceiling).scatter_reduce(0, groups, values, "amin").gather(0, groups)


def repeat(counts: Tensor, least: int = 2) -> tuple[Tensor, Tensor]:
    """Repeats each place `counts` times. Returns the place that each copy comes from, and its number, from 0.

    There must be `least` copies or more.
    """
    after = counts.cumsum(0)
    size: int = after[-1].item()  # type: ignore[assignment]
    torch._check(size >= least)
    before = after - counts
    source = counts.new_zeros(size).scatter_add(0, before, torch.ones_like(before)).cumsum(0) - 1
    return source, positions(source) - before.gather(0, source)
