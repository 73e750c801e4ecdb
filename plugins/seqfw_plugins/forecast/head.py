"""Continues series of numbers, with an interval. One model serves all the series of a data set.

The forecast is a linear autoregression, fitted when the run is built, and a correction that a network learns. Held-out
windows then say how far to trust the correction, and how wide the interval must be.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.data import Example
from seqfw.interfaces import Dataset, Head, Session, Slots
from seqfw.tasks import Input, Predictor, Scores, View
from seqfw_plugins.forecast.backtest import scored_series, series_values
from seqfw_plugins.forecast.bounds import Bounds
from seqfw_plugins.forecast.fitting import OUTLIER, fit_series
from seqfw_plugins.forecast.histories import keep_histories
from seqfw_plugins.forecast.network import Network
from seqfw_plugins.forecast.scaling import Scaled, Scaling
from seqfw_plugins.forecast.series.alignment import on_learnt_clock
from seqfw_plugins.forecast.series.clock import Clock
from seqfw_plugins.forecast.task import ForecastTask
from seqfw_plugins.forecast.windows import Windows
from seqfw_plugins.parts.fine_tuning import run_steps

_VALIDATED = 4000
"""The most dev windows that are read after each epoch."""
_FEWEST_SCORED = 20
"""Fewer held-out rows still set the interval, but give no score."""
_LAST_EPOCHS = 4
_TRUSTS = (1.0, 0.7, 0.4, 0.0)
_STANDARD_ERRORS = 2


class Forecast(Head):
    class Options(plugin.Options):
        horizon: int = Field(1, ge=1)
        """How many rows are forecast."""
        window: int | None = Field(None, ge=1)
        """How many of the latest rows are read, rounded up to whole seasons. By default 60, 8 seasons or 7 horizons,
        whichever is most, or a year of five years' days, but no more than half of the longest series."""
        season: int | None = Field(None, ge=1)
        """The rows in one season. By default the dates give it, or else the values."""
        level: float = Field(0.95, gt=0, lt=1)
        """The share of true values that should lie from `lower` to `upper`."""
        targets: list[str] = []
        """The columns to forecast. By default, all that are not `known`. The past of the others is read too."""
        known: list[str] = []
        """Columns that are known ahead, such as a price or a holiday. They are the input `future`."""
        history: bool = True
        """Keep each training series' last window in the run, to score a test file that continues it."""
        width: int = Field(256, ge=1)
        """Of the residual layers."""
        layers: int = Field(2, ge=0)
        """How many residual layers there are."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On what each of those layers adds."""

    task = ForecastTask()
    slots = {"encoder": "recurrent"}
    order: Tensor
    linear: Tensor
    misses: Tensor
    trust: Tensor
    widening: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        found = self.fitted("forecaster", lambda: fit_series(list(data.train), options))
        self.window, self.season, self.labels = found["window"], found["season"], found["labels"]
        self.inputs = (Input("series", tuple(found["columns"]), 1, gaps=True),)
        if options.known:
            self.inputs += (Input("future", tuple(options.known), options.horizon, gaps=True),)

        def histories(earlier: Any = None) -> dict[str, Any]:
            return (
                keep_histories(data.train, self.inputs[0], self.labels, self.window, self.season)
                if options.history
                else {}
            )

        self.histories = self.fitted("histories", histories, grow=histories)
        self.clock = self.fitted("clock", lambda: next(iter(data.train)).get("clock"))
        self.register_buffer("order", torch.tensor(found["order"]), persistent=False)
        self.register_buffer("linear", found["linear"], persistent=False)
        self.register_buffer("misses", found["misses"], persistent=False)
        self.register_buffer("trust", torch.ones(()))
        self.register_buffer("widening", torch.ones(()))
        self.scaling = Scaling(self.season, len(self.labels), **found["scaling"])
        self.bounds = Bounds(found["signed"], self.season)
        self.network = Network(options, slots["encoder"], self.window, len(self.order), len(self.labels))

    def forward(self, series: Tensor, future: Tensor | None = None) -> dict[str, Tensor]:
        rows = torch.arange(self.window, device=series.device) + series.shape[1] - self.window
        past = torch.where(rows[:, None] < 0, math.nan, series.index_select(1, rows.clamp(min=0)))
        steps = torch.arange(self.options.horizon, device=series.device)
        ahead = past.new_zeros(1, len(steps), 0) if future is None else future.index_select(1, steps)
        scaled = self.scaling(past.index_select(2, self.order).mT, ahead.mT)
        linear, correction, below, above = self._parts(scaled)
        middle = linear + self.trust * correction
        lower, upper = middle - self.widening * below, middle + self.widening * above
        scaled_forecasts = {"forecast": middle, "lower": lower, "upper": upper}
        forecasts = {name: self.scaling.undo(scaled, values).mT for name, values in scaled_forecasts.items()}
        targets = self.order[: len(self.labels)]
        return self.bounds.forward(series.index_select(2, targets), past.index_select(2, targets), forecasts)

    def _parts(self, scaled: Scaled) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """All are [batch, targets, horizon]: the linear forecast, its correction, and the interval's two sides."""
        correction, below, above = (part.float() for part in self.network(scaled))
        with torch.autocast(self.linear.device.type, enabled=False):
            linear = (scaled.values[:, : len(self.labels)].transpose(0, 1) @ self.linear).transpose(0, 1)
        return linear, self.misses * correction, 2.5 * self.misses * below.exp(), 2.5 * self.misses * above.exp()

    def _against_the_truth(self, windows: Tensor) -> tuple[Tensor, ...]:
        """For each value after a window: what the linear forecast misses, the other `_parts`, and its weight."""
        past, future = windows.mT.split([self.window, self.options.horizon], 2)
        with torch.autocast(windows.device.type, enabled=False):
            scaled = self.scaling(past, future[:, self.scaling.known])
        linear, *others = self._parts(scaled)
        missed = self.scaling.like(scaled, future[:, : len(self.labels)]).clamp(-OUTLIER, OUTLIER) - linear
        # Between the error relative to a window's spread, and that relative to its level.
        weights = (
            (scaled.spread / self.scaling.usual_spread[: len(self.labels)]).clamp(0.1, 10).sqrt().expand_as(missed)
        )
        return tuple(part[~missed.isnan()] for part in (missed, *others, weights))

    def batches(self, examples: Iterable[Example]) -> Windows:
        series = [series_values(on_learnt_clock(example, self.clock), self.inputs[0]) for example in examples]
        return self._windows(series, [0] * len(series))

    def _windows(self, series: Sequence[Any], firsts: Sequence[int]) -> Windows:
        ordered = [values[:, self.order.tolist()] for values in series]
        return Windows(ordered, firsts, list(range(len(self.labels))), self.window, self.options.horizon)

    def loss(self, batch: Tensor) -> Tensor:
        """The pinball loss of the median, and of the interval's ends."""
        missed, correction, below, above, weights = self._against_the_truth(batch)
        error, tail = missed - correction, (1 - self.options.level) / 2
        sides = torch.cat([-error.detach() - below, error.detach() - above])
        return (error.abs() * weights).sum() / weights.sum() + torch.maximum((1 - tail) * sides, -tail * sides).mean()

    def fit(self, session: Session) -> Scores | None:
        """The held-out rows are the latest, and say most about what comes next. So once scored, they are learnt."""
        scores = session.train_by_gradient()
        if session.chief and session.data.held_out and session.data.dev and self.trust > 0:
            dev = [on_learnt_clock(example, self.clock) for example in session.data.dev]
            series = [series_values(example, self.inputs[0]) for example in dev]
            firsts = [2 * example["first"] - len(example["series"]) for example in dev]
            windows, generator = self._windows(series, firsts), np.random.default_rng(session.options.seed)
            batches = [rows for _ in range(_LAST_EPOCHS) for rows in windows.plan(generator, session.options)]
            weights = [part for part in self.train().parameters() if part.requires_grad]
            run_steps(
                weights,
                lambda rows: self.loss(windows.collate(rows).to(self.linear.device)),
                batches,
                session.options.learning_rate / 2,
            )
            self.eval()
            session.use_held_out()
        held_out = sum(len(example["series"]) - example.get("first", 0) for example in session.data.dev)
        return None if session.data.held_out and held_out < _FEWEST_SCORED else scores

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Fits `trust` and `widening` too, so that they are stored with each epoch's weights."""
        scored = scored_series(model.description, examples)
        windows = self._windows([item.values for item in scored], [item.first for item in scored])
        rows = np.random.default_rng(0).permutation(len(windows.origins))[:_VALIDATED]
        if not len(rows):
            return Scores({"scaled_error": 0.0}, lower_is_better=True)
        missed, correction, below, above, _ = self._against_the_truth(windows.at(rows).to(self.linear.device))
        self.trust.fill_(max(_TRUSTS, key=lambda trust: _sure_gain(missed, trust * correction)))
        error = missed - self.trust * correction
        # Split conformal prediction. Errors at neighbouring steps are alike, so only the origins count as trials.
        share = min(self.options.level * (1 + 1 / len(rows)), 1)
        widening = float(np.quantile(torch.maximum(-error / below, error / above).cpu(), share))
        self.widening.fill_(widening if share < 1 else max(widening, 1))
        return Scores({"scaled_error": float(error.abs().mean())}, lower_is_better=True)

    def forget_examples(self) -> None:
        self.histories = {}
        self.clock = self.clock and list(Clock(*self.clock)._replace(start=0))  # the step is all that a file needs

    def notes_for_task(self) -> dict[str, Any]:
        return {"window": self.window, "season": self.season, "clock": self.clock, "histories": self.histories}

    def annotated_view(self, view: View) -> View:
        caption = f"Forecast, with its {100 * self.options.level:g}% interval"
        return dataclasses.replace(view, caption=caption) if view.key == "forecast" else view

    def facts(self) -> dict[str, Any]:
        columns = {"columns": ", ".join(self.inputs[0].columns), "targets": ", ".join(self.labels)}
        step = {"step": Clock(*self.clock).in_words()} if self.clock else {}
        return step | {"window": self.window, "season": self.season} | columns


def _sure_gain(missed: Tensor, correction: Tensor) -> float:
    """How much a correction lowers the error, less what chance could give. On few rows, some epoch is always lucky."""
    gains = missed.abs() - (missed - correction).abs()
    return float(gains.mean() - _STANDARD_ERRORS * gains.std(correction=0) / math.sqrt(len(gains)))
