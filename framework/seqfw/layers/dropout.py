"""Dropout that is quick on a CPU."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL = 1 << 21


class Dropout(nn.Module):
    """As `torch.nn.Dropout`. On a CPU, drawing a random number for each element can take as long as the
    layer itself, so the mask is a stretch of one long mask, from a random place."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if not x.is_cpu or x.numel() > _POOL // 2:
            return functional.dropout(x, self.rate)
        start = int(torch.randint(_POOL - x.numel(), ()))
        return x * _long_mask(self.rate, x.dtype)[start : start + x.numel()].view(x.shape)


@cache
def _long_mask(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(_POOL, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)
