"""Keeps a forecast to what its series is: never negative, or mostly zero."""

import math

import torch
from torch import Tensor, nn


class Bounds(nn.Module):
    """`signed` is [targets]: whether every training series has been negative there, which a short past may not show."""

    signed: Tensor

    def __init__(self, signed: Tensor, season: int) -> None:
        super().__init__()
        self.season = season
        self.register_buffer("signed", signed, persistent=False)

    def forward(self, series: Tensor, window: Tensor, forecasts: dict[str, Tensor]) -> dict[str, Tensor]:
        """All are [batch, steps, targets]: the whole past, its latest whole seasons, and what is forecast."""
        past = torch.where(series.isnan(), 0, series)
        never_negative = (past.amin(1, keepdim=True) >= 0) & ~self.signed
        zeros = (window == 0).float().unflatten(1, (-1, self.season)).sum(1)  # [batch, season, targets]
        given = (~window.isnan()).float().unflatten(1, (-1, self.season)).sum(1)
        mostly_zero = 2 * zeros.sum(1, keepdim=True) > given.sum(1, keepdim=True)
        # Zeros say nothing of a series' size, so its scaling cannot be trusted beyond what has been seen.
        ceiling = torch.where(never_negative & mostly_zero, past.amax(1, keepdim=True), math.inf)
        floor = torch.where(never_negative, 0, -math.inf)
        bounded = {name: values.maximum(floor).minimum(ceiling) for name, values in forecasts.items()}
        places = torch.arange(bounded["lower"].shape[1], device=series.device) % self.season
        often_zero = (4 * zeros > given).index_select(1, places) | mostly_zero & (zeros > 0).index_select(1, places)
        return bounded | {"lower": torch.where(never_negative & often_zero, 0, bounded["lower"])}
