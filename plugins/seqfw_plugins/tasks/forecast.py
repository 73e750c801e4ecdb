"""Continuing a series of numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from seqfw import SeqfwError
from seqfw.data import Array, DataOptions, Example, Field, dev_size, in_column_order
from seqfw.tasks import (
    AnswerForm,
    Input,
    Predictor,
    Scores,
    Task,
    View,
)
from seqfw_plugins.tasks import toys


class ForecastTask(Task):
    fields = (Field("series", "series"),)
    inputs = {"series": "series"}
    answer = AnswerForm("series", views=[View("rows", "forecast", "series")])
    toy = toys.series()

    def inputs_of(self, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        return {"series": series_values(example, inputs[0].columns)}

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Forecasts from each row that has a whole window before it, and the whole horizon from it on."""
        (history,), horizon = model.description.inputs, model.description.spec["head"]["horizon"]
        targets = [history.columns.index(name) for name in model.description.labels]
        errors, naive = [], []
        for example in examples:
            series = series_values(example, history.columns)
            # Fewer rows may be held out than are forecast.
            ahead = min(horizon, len(series) - example["first"]) if "first" in example else horizon
            origins = np.arange(max(history.steps, example.get("first", 0)), len(series) - ahead + 1)
            if len(origins):
                answers = model.predict([series[origin - history.steps : origin] for origin in origins])
                actual = series[origins[:, None] + np.arange(ahead)][:, :, targets].astype(float)
                errors.append(np.array([answer["forecast"][:ahead] for answer in answers]) - actual)
                naive.append(series[origins - 1][:, None, targets] - actual)
        if not errors:
            raise SeqfwError(
                f"The series to score is too short: this model reads {history.steps} rows, and forecasts {horizon} "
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

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """The end of each series is held out. The rows before `first` are its history, and are not scored."""
        cut = [(item, len(item["series"]) - dev_size(len(item["series"]), options)) for item in examples]
        train = [item | {"series": item["series"][:first]} for item, first in cut]
        return train, [item | {"first": first} for item, first in cut if first < len(item["series"])]


def series_values(example: Example, columns: Sequence[str]) -> Array:
    return in_column_order(example, columns, "A series").astype(np.float32)
