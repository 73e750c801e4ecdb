"""A batch's texts as one flat stream, which each step of a tokenizer rewrites. No step pays for padding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from seqfw.layers.flat import places_of, repeat
from seqfw_plugins.pretrained.tokenizer.flat import following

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
