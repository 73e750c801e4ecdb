"""Continues a series of numbers.

The forecast is a linear autoregression on each column's own past, fitted when the run is built, and a
correction that the encoder learns. So it follows a trend that leaves the range of the training data.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.data import Example, in_column_order
from seqfw.data.options import DataOptions
from seqfw.data.ragged import Array
from seqfw.data.splits import dev_size
from seqfw.errors import suggest
from seqfw.interfaces import Batches, Dataset, Encoder, Head, Input, Scores, Slots
from seqfw.layers import Dropout
from seqfw.layers.stack import required
from seqfw.runtime.predictor import Predictor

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

    fields = ("series",)
    slots = {"encoder": "recurrent"}
    answer = "series"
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
        parts = [_values(example, self.columns) for example in examples]
        rows = (torch.from_numpy(np.concatenate(parts)) - self.mean.cpu()) / self.scale.cpu()
        ends = np.cumsum([len(part) for part in parts])
        starts = np.concatenate(
            [np.arange(end - len(part), end - size + 1) for part, end in zip(parts, ends, strict=True)]
        )
        return Batches(np.full(len(starts), size), lambda chosen: rows[starts[chosen, None] + np.arange(size)])

    def loss(self, batch: Tensor) -> Tensor:
        return (self._forecast(batch[:, : self.window]) - batch[:, self.window :, self.targets]).abs().mean()

    @classmethod
    def given(cls, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        return {"series": _values(example, inputs[0].columns)}

    @classmethod
    def evaluate(cls, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Forecasts from each row that has a whole window before it, and the whole horizon from it on."""
        (given,), horizon = model.description.inputs, model.description.spec["head"]["horizon"]
        targets = [given.columns.index(name) for name in model.description.labels]
        errors, naive = [], []
        for example in examples:
            series = _values(example, given.columns)
            # Fewer rows may be held out than are forecast.
            ahead = min(horizon, len(series) - example["first"]) if "first" in example else horizon
            origins = np.arange(max(given.steps, example.get("first", 0)), len(series) - ahead + 1)
            if len(origins):
                answers = model.predict([series[origin - given.steps : origin] for origin in origins])
                actual = series[origins[:, None] + np.arange(ahead)][:, :, targets].astype(float)
                errors.append(np.array([answer["forecast"][:ahead] for answer in answers]) - actual)
                naive.append(series[origins - 1][:, None, targets] - actual)
        if not errors:
            raise SeqfwError(
                f"The series to score is too short: this model reads {given.steps} rows, and forecasts {horizon} "
                "more. Begin the file with the rows that come before it."
            )
        ours, last = (np.concatenate([part.reshape(-1, len(targets)) for part in side]) for side in (errors, naive))

        def metrics(index: Any) -> dict[str, float]:
            sides = {"": ours[..., index], "last_value_": last[..., index]}
            mae = {f"{name}mae": float(np.abs(error).mean()) for name, error in sides.items()}
            return mae | {f"{name}rmse": float(np.sqrt((error**2).mean())) for name, error in sides.items()}

        by_column = [{"column": name, **metrics(index)} for index, name in enumerate(model.description.labels)]
        tables = {"by_column": by_column} if len(by_column) > 1 else {}
        return Scores(metrics(slice(None)) | {"forecasts": sum(map(len, errors))}, tables, lower_is_better=True)

    @classmethod
    def split(
        cls, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """The end of each series is held out. The rows before `first` are its history, and are not scored."""
        cut = [(item, len(item["series"]) - dev_size(len(item["series"]), options)) for item in examples]
        train = [item | {"series": item["series"][:first]} for item, first in cut]
        return train, [item | {"first": first} for item, first in cut if first < len(item["series"])]

    def facts(self) -> dict[str, Any]:
        return {"window": self.window, "columns": ", ".join(self.columns), "targets": ", ".join(self.labels)}


def _values(example: Example, columns: Sequence[str]) -> Array:
    return in_column_order(example, columns, "A series").astype(np.float32)


def _fit(examples: list[Example], options: Forecast.Options) -> dict[str, Any]:
    columns = list(examples[0]["columns"])
    for name in options.targets:
        if name not in columns:
            raise SeqfwError(f"head.targets: there is no column '{name}'. {suggest(name, columns)}")
    targets = [columns.index(name) for name in options.targets or columns]
    parts = [_values(example, columns).astype(float) for example in examples]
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
