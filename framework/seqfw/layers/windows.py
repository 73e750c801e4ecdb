"""Encodes a batch in parts: a long sequence in windows, and rows of unlike lengths in groups."""

from collections.abc import Callable

import torch
from torch import Tensor

from seqfw.control import Tensors, dynamic_size, recorder, scan

_GROUP = 8


def in_windows(
    encode: Callable[[Tensor, Tensor], Tensor], x: Tensor, lengths: Tensor, size: int, margin: int = 0
) -> Tensor:
    """Calls `encode(x, lengths) -> [batch, steps, width]` on at most `size` steps at a time.

    Neighbouring windows overlap, so that each step is taken from one that sees `margin` steps around it.
    """
    if not recorder.get() and x.shape[1] <= size:
        return encode(x, lengths)
    stride = size - 2 * margin
    counts = (lengths + stride - 1 - 2 * margin).div(stride, rounding_mode="trunc").clamp(min=1)
    width = dynamic_size(lengths.clamp(max=size))
    origins = torch.arange(dynamic_size(counts), device=x.device) * stride
    steps = torch.arange(x.shape[1], device=x.device)
    places = (origins[:, None] + torch.arange(width, device=x.device)).clamp(max=x.shape[1] - 1)

    def step(state: Tensors, window: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
        return (), (encode(*window),)

    # One window at a time, so that memory stays that of one.
    _, (encoded,) = scan(step, (), (x[:, places], (lengths[:, None] - origins).clamp(0, size)))
    window = torch.minimum((steps - margin).clamp(min=0).div(stride, rounding_mode="trunc"), counts[:, None] - 1)
    place = window * width + (steps - window * stride).clamp(max=width - 1)
    return encoded.flatten(1, 2).gather(1, place[:, :, None].expand(-1, -1, encoded.shape[3]))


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
    places = (
        torch.arange(dynamic_size(size), device=lengths.device)[:, None]
        + torch.arange(dynamic_size(groups), device=lengths.device) * size
    )
    rows = order[(places - (groups * size - total)).clamp(min=0)]  # [size, groups]; the shortest row fills up

    def step(state: Tensors, group: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
        kept = torch.arange(dynamic_size(lengths[group[0]]), device=lengths.device)
        return (), (encode(*(x.index_select(0, group[0]).index_select(1, kept) for x in inputs)),)

    _, (encoded,) = scan(step, (), (rows,))
    place = torch.zeros_like(order).scatter(0, order, torch.arange(count, device=order.device)) + groups * size - total
    return encoded.transpose(0, 1).flatten(0, 1).index_select(0, place)
