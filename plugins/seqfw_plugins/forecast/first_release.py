"""The forecaster that runs of format 1 hold: a linear autoregression, and a correction that the encoder learns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.data import Example
from seqfw.interfaces import Batches, Dataset, Encoder, Head, Slots
from seqfw.layers import Dropout, required
from seqfw.tasks import AnswerForm, Input, View
from seqfw_plugins.forecast.backtest import series_values
from seqfw_plugins.forecast.task import ForecastTask


class _WithoutInterval(ForecastTask):
    answer = AnswerForm("series", views=[View("rows", "forecast", "series")])


class FirstForecast(Head):
    class Options(plugin.Options):
        horizon: int = Field(1, ge=1)
        """How many rows are forecast."""
        window: int | None = Field(None, ge=1)
        """How many of the latest rows are read."""
        targets: list[str] = []
        """The columns to forecast."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the encoder's last state."""

    task = _WithoutInterval()
    slots = {"encoder": "recurrent"}
    mean: Tensor
    scale: Tensor
    targets: Tensor
    linear: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        found = self.fitted("series", _refuse_a_new_run)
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
        parts = [series_values(example, self.inputs[0]) for example in examples]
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


def _refuse_a_new_run() -> dict[str, Any]:
    raise SeqfwError("The head forecast-1 only opens runs of the first release. Use the head forecast.")
