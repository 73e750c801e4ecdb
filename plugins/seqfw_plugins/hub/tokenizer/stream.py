"""A batch's texts as one flat stream, which each step of a tokenizer rewrites. No step pays for padding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

# Values past Unicode are boundaries. No step drops one or looks across one.
GAP = 0x110000
"""Stands between words, and at the end of each text."""
OPEN = GAP + 1
"""Stands at the start of each text."""
ADDED = GAP + 2
"""`ADDED + id` stands for an added token."""

Stored = dict[str, Any]
"""A step as a run stores it: its `kind`, and the arguments of that kind's class."""


class Stream(NamedTuple):
    """All are int64 [places]. The first place and the last are boundaries."""

    points: Tensor
    starts: Tensor
    """Where each place comes from, in its text as given."""
    ends: Tensor

    def at(self, places: Tensor) -> "Stream":
        return Stream(*(part.gather(0, places) for part in self))

    def keep(self, kept: Tensor) -> "Stream":
        return self.at(places_of(kept))

    def put(self, chosen: Tensor, points: Tensor | int) -> "Stream":
        return self._replace(points=torch.where(chosen, points, self.points))

    def insert(self, chosen: Tensor, point: int) -> "Stream":
        """Puts `point` before each chosen place, with that place's offsets."""
        source, _ = repeat(chosen.long() + 1)
        return self.at(source).put(source == following(source, -1), point)


def stream_of(characters: Tensor) -> Stream:
    """`characters` is [batch, characters], padded with 0."""
    points = functional.pad(functional.pad(characters, (1, 0), value=OPEN), (0, 1))
    columns = torch.arange(points.shape[1], device=points.device)
    last = (points.sign() * columns).amax(1, keepdim=True) + 1
    points = torch.where(columns == last, GAP, points)
    kept = places_of((columns <= last).flatten())
    ends = columns.expand_as(points).flatten().gather(0, kept)
    return Stream(points.flatten().gather(0, kept), ends - 1, ends)


def positions(values: Tensor) -> Tensor:
    return torch.arange(values.shape[0], device=values.device)


def previous(values: Tensor, fill: int = 0) -> Tensor:
    """Each place's left neighbour."""
    return functional.pad(values, (1, -1), value=fill)


def following(values: Tensor, fill: int = 0) -> Tensor:
    """Each place's right neighbour."""
    return functional.pad(values, (-1, 1), value=fill)


def places_of(chosen: Tensor) -> Tensor:
    """The places that are chosen. Two boundaries must be among them."""
    places = chosen.nonzero().flatten()
    torch._check(places.shape[0] >= 2)
    return places


def last_chosen(chosen: Tensor) -> Tensor:
    """For each place, the nearest chosen one, there or to its left."""
    return places_of(chosen).gather(0, chosen.long().cumsum(0) - 1)


def next_chosen(chosen: Tensor) -> Tensor:
    """For each place, the nearest chosen one, there or to its right."""
    return places_of(chosen).gather(0, chosen.long().cumsum(0) - chosen.long())


def group_sums(values: Tensor, groups: Tensor) -> Tensor:
    """For each place, the sum over its group. Groups are numbered from 0, and no higher than the places."""
    return torch.zeros_like(values).scatter_add(0, groups, values).gather(0, groups)


def group_minima(values: Tensor, groups: Tensor, ceiling: int) -> Tensor:
    """As `group_sums`, for the least value. None is above `ceiling`."""
    return torch.full_like(values, ceiling).scatter_reduce(0, groups, values, "amin").gather(0, groups)


def repeat(counts: Tensor) -> tuple[Tensor, Tensor]:
    """Repeats each place `counts` times. Returns the place that each copy comes from, and its number, from 0."""
    after = counts.cumsum(0)
    size: int = after[-1].item()  # type: ignore[assignment]
    torch._check(size >= 2)
    before = after - counts
    source = counts.new_zeros(size).scatter_add(0, before, torch.ones_like(before)).cumsum(0) - 1
    return source, positions(source) - before.gather(0, source)
