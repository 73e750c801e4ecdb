"""Continues a series of numbers.

The forecast is a linear autoregression on each column's own past, fitted when the run is built, and a
correction that the encoder learns. So it follows a trend that leaves the range of the training data.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.data import Array, Example
from seqfw.interfaces import Batches, Dataset, Encoder, Head, Slots
from seqfw.layers import Dropout, required
from seqfw.plugin import suggest
from seqfw.tasks import Input
from seqfw_plugins.tasks.forecast import ForecastTask, series_values

_WINDOW = 60


class Forecast(Head):
    class Options(plugin.Options):
        horizon: int = Field(1, ge=1)
        """How many rows are forecast."""
        window: int | None = Field(None, ge=1)
        """How many of the latest rows are read. By default 60, or a quarter of a shorter training series."""
        targets: list[str] = []
        """The columns to forecast. By default, all."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the encoder's last state."""

    task = ForecastTask()
    slots = {"encoder": "recurrent"}
    mean: Tensor
    scale: Tensor
    targets: Tensor
    linear: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        found = self.fitted("series", lambda: _fit(list(data.train), options))
        self.window: int = found["window"]
        self.columns: tuple[str, ...] = tuple(found["columns"])
        self.inputs = (Input("series", self.columns, self.window),)
        self.labels = [self.columns[index] for index in found["targets"]]
        for name in ("mean", "scale", "targets", "linear"):
            self.register_buffer(name, found[name], persistent=False)
        self.encoder = required(slots, "encoder").create(Encoder, 2 * len(self.columns))
        self.dropout = Dropout(options.dropout)
        self.output = nn.Linear(self.encoder.size, options.horizon * len(self.labels))
        for weights in self.output.parameters():
            nn.init.zeros_(weights)

    def forward(self, series: Tensor) -> dict[str, Tensor]:
        latest = series.index_select(1, torch.arange(self.window, device=series.device) + series.shape[1] - self.window)
        scaled = self._forecast((latest - self.mean) / self.scale)
        return {"forecast": scaled * self.scale[self.targets] + self.mean[self.targets]}

    def _forecast(self, x: Tensor) -> Tensor:
        """[batch, window, columns] → [batch, horizon, targets], both scaled."""
        lengths = torch.full((x.shape[0],), self.window, device=x.device)
        states = self.encoder(torch.cat([x.clamp(-3, 3), x - x.mean(1, keepdim=True)], 2), lengths)
        correction: Tensor = self.output(self.dropout(self.encoder.last(states, lengths)))
        with torch.autocast(x.device.type, enabled=False):
            linear = (x.index_select(2, self.targets).permute(2, 0, 1) @ self.linear).permute(1, 2, 0)
        return linear + torch.unflatten(correction, 1, (self.options.horizon, -1))

    def batches(self, examples: Iterable[Example]) -> Batches:
        size = self.window + self.options.horizon
        parts = [series_values(example, self.columns) for example in examples]
        rows = (torch.from_numpy(np.concatenate(parts)) - self.mean.cpu()) / self.scale.cpu()
        ends = np.cumsum([len(part) for part in parts])
        starts = np.concatenate(
            [np.arange(end - len(part), end - size + 1) for part, end in zip(parts, ends, strict=True)]
        )
        return Batches(np.full(len(starts), size), lambda chosen: rows[starts[chosen, None] + np.arange(size)])

    def loss(self, batch: Tensor) -> Tensor:
        return (self._forecast(batch[:, : self.window]) - batch[:, self.window :, self.targets]).abs().mean()

    def facts(self) -> dict[str, Any]:
        return {"window": self.window, "columns": ", ".join(self.columns), "targets": ", ".join(self.labels)}


def _fit(examples: list[Example], options: Forecast.Options) -> dict[str, Any]:
    columns = list(examples[0]["columns"])
    for name in options.targets:
        if name not in columns:
            raise SeqfwError(f"head.targets: there is no column '{name}'. {suggest(name, columns)}")
    targets = [columns.index(name) for name in options.targets or columns]
    parts = [series_values(example, columns).astype(float) for example in examples]
    longest = max(map(len, parts))
    window = options.window or max(min(_WINDOW, longest // 4), 1)
    if longest < (needed := window + options.horizon + 8):
        raise SeqfwError(
            f"The training series is too short: it has {longest} rows, and a window of {window} with a horizon of "
            f"{options.horizon} needs {needed}. Give more rows, or lower head.window or head.horizon."
        )
    rows = np.concatenate(parts)
    mean, scale = rows.mean(0), np.where(np.ptp(rows, axis=0) > 0, rows.std(0), 1)
    size = window + options.horizon
    linear = []
    for index in targets:
        scaled = [(part[:, index] - mean[index]) / scale[index] for part in parts if len(part) >= size]
        linear.append(_autoregression(np.concatenate([sliding_window_view(part, size) for part in scaled]), window))
    arrays = {"mean": mean, "scale": scale, "linear": np.stack(linear)}
    found = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
    return found | {"window": window, "columns": columns, "targets": torch.tensor(targets)}


def _autoregression(windows: Array, window: int) -> Array:
    """[window, horizon] Ridge regression that shrinks a weight more the further back it looks, and as much
    as generalised cross-validation asks."""
    reach = 1 / np.arange(window, 0, -1)
    x, y = windows[:, :window] * reach, windows[:, window:]
    spread, axes = np.linalg.eigh(x.T @ x)
    along = axes.T @ (x.T @ y)

    def fitted(ridge: float) -> tuple[float, Array]:
        weights = axes @ (along / (spread.clip(min=0) + ridge)[:, None])
        freedom = (spread / (spread + ridge)).sum()
        return float(((x @ weights - y) ** 2).sum() / (len(x) - freedom) ** 2), weights * reach[:, None]

    return min(map(fitted, np.logspace(-6, 3, 19)), key=lambda pair: pair[0])[1]
