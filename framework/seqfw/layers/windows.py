"""Encodes a long sequence in windows."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from seqfw.control import Tensors, dynamic_size, recorder, scan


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
    firsts = torch.arange(x.shape[0], device=x.device)[:, None] * (encoded.shape[1] * encoded.shape[2])
    return functional.embedding(firsts + place, encoded.flatten(0, 2))
