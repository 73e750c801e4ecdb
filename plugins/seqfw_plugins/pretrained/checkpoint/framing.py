"""Puts a template's special tokens around texts, as the encoder takes them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from seqfw.control import dynamic_size
from seqfw.layers import length_mask


class Ids(NamedTuple):
    """All are [batch, steps]. Padding stays where each text ends, so it may lie inside."""

    ids: Tensor
    mask: Tensor
    segments: Tensor


def framed(before: tuple[int, ...], ids: Tensor, lengths: Tensor, after: tuple[int, ...], segment: int = 0) -> Ids:
    real = functional.pad(length_mask(lengths, ids.shape[1]).long(), (len(before), len(after)), value=1)
    for special in reversed(before):
        ids = functional.pad(ids, (1, 0), value=special)
    for special in after:
        ids = functional.pad(ids, (0, 1), value=special)
    return Ids(ids, real > 0, torch.full_like(ids, segment))


def joined(first: Ids, second: Ids) -> Ids:
    return Ids(*(torch.cat(parts, 1) for parts in zip(first, second, strict=True)))


def squeezed(text: Ids) -> Ids:
    """With the padding at the end alone, so that a batch is no wider than its longest row."""
    lengths = text.mask.long().sum(1)
    places = text.mask.long().cumsum(1) * text.mask  # column 0 takes the padding, and is dropped
    empty = text.ids.new_zeros(text.ids.shape[0], dynamic_size(lengths) + 1)
    ids, segments = (empty.scatter(1, places, part)[:, 1:] for part in (text.ids, text.segments))
    return Ids(ids, length_mask(lengths, ids.shape[1]), segments)


def shared_lengths(first: Tensor, second: Tensor, room: int) -> tuple[Tensor, Tensor]:
    """The lengths of two texts that must fit in `room` together. The longer is cut first, as in `tokenizers`."""
    half = (room + (first > second).long()).div(2, rounding_mode="trunc")
    first = torch.minimum(first, torch.maximum(room - second, half))
    return first, torch.minimum(second, room - first)
