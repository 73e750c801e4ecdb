"""Puts each window on a common scale, so that one model serves series of any size and unit."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_KNEE = 0.02
"""A column in logarithms is linear below this share of its mean, so that it can reach 0 and pass it."""
_LARGEST = 3e38


class Scaled(NamedTuple):
    """All are [batch, columns, ·], and those that only undo the scaling are [batch, targets, 1]."""

    values: Tensor
    """Over the window, with the gaps filled."""
    given: Tensor
    """1 where a value was given, and otherwise 0."""
    ahead: Tensor
    """The columns that are known ahead, over the horizon."""
    level: Tensor
    spread: Tensor
    offset: Tensor
    """[batch, targets, horizon] The last value, and the effect of the known columns."""


class Scaling(nn.Module):
    """A window is divided by its mean size, perhaps put in logarithms, and freed of the known columns' effect. It is
    then centred on its last value, and divided by its spread. The columns are the targets, and then the others."""

    logs: Tensor
    usual_spread: Tensor
    known: Tensor
    known_logs: Tensor
    known_mean: Tensor
    known_spread: Tensor
    effects: Tensor

    def __init__(self, season: int, targets: int, **tables: Any) -> None:
        super().__init__()
        self.season, self.targets = season, targets
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, past: Tensor, future: Tensor) -> Scaled:
        """`past` is [batch, columns, window], and `future` [batch, known, horizon]. NaN is a missing value."""
        given, values = (~past.isnan()).float(), torch.where(past.isnan(), 0, past)
        count = given.sum(2, keepdim=True).clamp(min=1)
        level = (values.abs() / count).sum(2, keepdim=True).clamp(min=1e-30)
        values = self.bent(values / level, self.logs)
        ahead, effect = future, past.new_zeros(past.shape[0], self.targets, future.shape[2])
        if len(self.known):
            before, ahead = self.standardised(past.index_select(1, self.known), future)
            values, effect = values - self.effects @ before, self.effects[: self.targets] @ ahead
        values = self._filled(values, given)
        mean = values.mean(2, keepdim=True)
        # Few rows say little of the spread, so it is drawn towards the usual one.
        spread = ((values - mean).abs() * given).sum(2, keepdim=True) / count + self.usual_spread / count**2
        last, n = values[:, :, -1:], self.targets
        return Scaled((values - last) / spread, given, ahead, level[:, :n], spread[:, :n], last[:, :n] + effect)

    def like(self, scaled: Scaled, targets: Tensor) -> Tensor:
        """[batch, targets, horizon] True values, on the scale of the forecasts."""
        return (self.bent(targets / scaled.level, self.logs[: self.targets]) - scaled.offset) / scaled.spread

    def undo(self, scaled: Scaled, forecast: Tensor) -> Tensor:
        bent = forecast * scaled.spread + scaled.offset
        straight = torch.where(
            self.logs[: self.targets], bent.sign() * _KNEE * (bent.abs().clamp(max=30).exp() - 1), bent
        )
        return (straight * scaled.level).clamp(-_LARGEST, _LARGEST)

    @staticmethod
    def bent(values: Tensor, logs: Tensor) -> Tensor:
        return torch.where(logs, values.sign() * (1 + values.abs() / _KNEE).log(), values)

    def standardised(self, before: Tensor, ahead: Tensor) -> tuple[Tensor, Tensor]:
        """The known columns, less their mean over the window. A missing value is that mean."""
        both = torch.cat([before, ahead], 2)
        given = ~both.isnan()
        both = torch.where(self.known_logs, both.clamp(min=1e-30).log(), both)
        both = torch.where(given, (both - self.known_mean) / self.known_spread, 0).clamp(-100, 100)
        window = before.shape[2]
        mean = both[:, :, :window].sum(2, keepdim=True) / given[:, :, :window].sum(2, keepdim=True).clamp(min=1)
        both = (both - mean) * given
        return both[:, :, :window], both[:, :, window:]

    def _filled(self, values: Tensor, given: Tensor) -> Tensor:
        """A gap gets the mean of its place in the season, moved by as much as the last given value was from its own."""
        by_season = [part.unflatten(2, (-1, self.season)) for part in (values * given, given)]
        sums, counts = (part.sum(2, keepdim=True) for part in by_season)
        overall = sums.sum(3, keepdim=True) / counts.sum(3, keepdim=True).clamp(min=1)
        usual = torch.where(counts > 0, sums / counts.clamp(min=1), overall).expand_as(by_season[0]).flatten(2)
        number = given.long().cumsum(2)  # place 0 takes the gaps, and is never read
        deviations = torch.cat([usual[:, :, :1], usual], 2).scatter(2, number * given.long(), values - usual)
        return usual + deviations.gather(2, number.clamp(min=1)) * (number[:, :, -1:] > 0)
