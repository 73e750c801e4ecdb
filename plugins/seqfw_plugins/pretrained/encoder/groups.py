"""Encodes rows of unlike lengths in groups, so that little is padding."""

from collections.abc import Callable

import torch
from torch import Tensor

from seqfw.control import Tensors, dynamic_size, scan
from seqfw_plugins.pretrained.checkpoint.framing import Ids

_GROUP = 8


def unpadded(text: Ids) -> Ids:
    """A batch of one text, which has one piece or more."""
    kept = text.mask.squeeze(0).nonzero().flatten()
    torch._check(kept.shape[0] >= 1)
    ids = text.ids.index_select(1, kept)
    return Ids(ids, torch.ones_like(ids, dtype=torch.bool), text.segments.index_select(1, kept))


def by_like_length(encode: Callable[..., Tensor], lengths: Tensor, *inputs: Tensor) -> Tensor:
    """`encode(*inputs) -> [batch, width]`, a few rows at a time, each group cut to its longest.

    The inputs are [batch, steps], and their padding lies after `lengths`.
    """
    count = lengths.shape[0]
    # A row's number breaks ties, which runtimes break differently.
    order = (lengths * count + torch.arange(count, device=lengths.device)).argsort()
    total = torch.full((1,), count, device=lengths.device)
    groups = (total + _GROUP - 1).div(_GROUP, rounding_mode="trunc")
    size = (total + groups - 1).div(groups, rounding_mode="trunc")
    members = torch.arange(dynamic_size(size), device=lengths.device)
    places = members[:, None] + torch.arange(dynamic_size(groups), device=lengths.device) * size
    rows = order[(places - (groups * size - total)).clamp(min=0)]  # [size, groups]; the shortest row fills up

    def step(state: Tensors, group: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
        kept = torch.arange(dynamic_size(lengths[group[0]]), device=lengths.device)
        return (), (encode(*(x.index_select(0, group[0]).index_select(1, kept) for x in inputs)),)

    _, (encoded,) = scan(step, (), (rows,))
    place = torch.zeros_like(order).scatter(0, order, torch.arange(count, device=order.device)) + groups * size - total
    return encoded.transpose(0, 1).flatten(0, 1).index_select(0, place)
