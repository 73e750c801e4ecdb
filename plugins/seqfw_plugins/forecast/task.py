"""Continuing series of numbers."""

import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from seqfw.data import DataOptions, Example, Field
from seqfw.tasks import AnswerForm, Input, Predictor, Scores, Task, Toy, View
from seqfw_plugins.forecast.backtest import backtest, series_values


def _toy() -> Toy:
    generator = random.Random(0)
    rows = "".join(f"{math.sin(step / 2) + generator.gauss(0, 0.02):.3f}\n" for step in range(200))
    return Toy({"toy.csv": f"wave\n{rows}"}, "to continue a wave", lambda dev: dev["mae"] < 0.15)


class ForecastTask(Task):
    fields = (Field("series", "series", gaps=True), Field("id", "label", optional=True))
    inputs = {"series": "series", "future": "series"}
    answer = AnswerForm("series", views=[View("rows", key, "series") for key in ("forecast", "lower", "upper")])
    toy = _toy()

    def inputs_of(self, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        history, *later = (series_values(example, item) for item in inputs)
        ahead = {
            item.name: values[np.arange(-item.steps, 0) % len(values)]
            for item, values in zip(inputs[1:], later, strict=True)
        }
        return {"series": history, **ahead}

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        return backtest(model, examples)

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """The end of each series is held out. The rows before `first` are its history, and are not scored."""
        train, dev = [], []
        for example in examples:
            series = example["series"]
            whole = np.flatnonzero(~np.isnan(series).any(1)).max(initial=-1) + 1  # later rows hold what is known ahead
            first = whole - options.dev_size(whole) if options.dev_size(whole) else len(series)
            train.append(example | {"series": series[:first], "held_out": series[first:]})
            if first < len(series):
                dev.append(example | {"first": int(first)})
        return train, dev
