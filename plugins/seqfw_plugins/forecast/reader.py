"""Series from a table, to learn from or to continue."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from seqfw import SeqfwError, plugin
from seqfw.data import Example, Query, Reader, Source
from seqfw.tasks import Answer, Description
from seqfw_plugins.forecast.series.alignment import in_column_order, on_learnt_clock, step_warning
from seqfw_plugins.forecast.series.clock import WEEK, Clock, open_times
from seqfw_plugins.forecast.series.series import read_series
from seqfw_plugins.forecast.series.timetable import parse_frequency

_RECENT, _EXCEPTIONS = 12 * WEEK, 0.1
"""A forecast keeps to the calendar of the latest weeks, in which a closed time may have been open once."""


class SeriesReader(Reader):
    """The whole table as one series, or one for each id."""

    class Options(plugin.Options):
        aggregate: Literal["sum", "mean"] | None = None
        """How the rows that fall in one step are joined. The sum of a step with no rows is 0."""
        frequency: str | None = None
        """The step, such as day, week, month, hour or 15min. By default, that of the dates."""

        @field_validator("frequency")
        @classmethod
        def _is_a_step(cls, text: str | None) -> str | None:
            if text is not None:
                parse_frequency(text)
            return text

    toy_files = {"toy.csv": "date,load\n2024-01-01,1.5\n2024-01-02,2\n"}
    toy_fields = ("series",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.model and source.suffix() in (".json", ".jsonl", ".ndjson"):
            return 0
        return int(source.kinds([field for field in fields if field != "id"]) == ("series",))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        for example in read_series(source, fields[0]):
            series = example.pop("series")
            yield {fields[0]: series if source.gaps else series[~np.isnan(series).any(1)], **example}

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        model = source.model
        assert model
        history, learnt = model.inputs[0], model.notes.get("clock")
        source.gaps = history.gaps
        found = read_series(source, history.name, history.columns)
        source.report()
        for number, example in enumerate(on_learnt_clock(example, learnt) for example in found):
            if number == 0 and (warning := step_warning(example, learnt)):
                source.warn(f"{source}: {warning}")
            yield _query(model, example, f"{source}, series '{example['id']}'" if "id" in example else str(source))


def _query(model: Description, example: Example, place: str) -> "SeriesQuery":
    """A second input takes the rows that follow the last one with a value to forecast."""
    history, *later = model.inputs
    values = in_column_order(example, history.columns, place)
    past = len(values)
    if later:
        given = ~np.isnan(in_column_order(example, model.labels, place)).all(1)
        past = int(np.flatnonzero(given).max(initial=-1)) + 1
        if len(values) - past < later[0].steps:
            raise SeqfwError(
                f"{place}: the model needs {', '.join(later[0].columns)} for the {later[0].steps} rows that it "
                f"forecasts, and has them for {len(values) - past}. Add those rows, with {model.labels[0]} empty."
            )
    inputs = {history.name: values[:past] if history.gaps else values[~np.isnan(values).any(1)]}
    inputs |= {item.name: in_column_order(example, item.columns, place)[past:][: item.steps] for item in later}
    return SeriesQuery(inputs, place, {}, model=model, example=example, past=past)


@dataclass(kw_only=True)
class SeriesQuery(Query):
    """Its answer gains the series' `id` and the `dates`, and loses the rows for times at which it is closed."""

    model: Description
    example: Example
    past: int
    """The rows that the forecast follows."""

    def complete(self, answer: Answer) -> Answer:
        if not (keys := self._keys()):
            return self._labels(np.arange(0)) | answer
        steps = self._open_steps(len(answer[keys[0]]))
        return self._labels(steps) | answer | {key: [answer[key][step] for step in steps] for key in keys}

    def preview(self, steps: int) -> dict[str, Any]:
        past = np.arange(-min(steps, self.past), 0)
        has_every_row = len(self.inputs[self.model.inputs[0].name]) == self.past
        return (self._labels(past) if has_every_row else {}) | {"units": self.example["units"]}

    def rows(self, answer: Answer) -> Iterator[tuple[dict[str, Any], Answer]]:
        """For each step and each column that is forecast: the cells that place it, and its numbers."""
        if not (keys := self._keys()):
            yield {}, answer
            return
        id_title, date_title = self.example["titles"]
        for step in range(len(answer[keys[0]])):
            cells = {id_title: answer["id"]} if "id" in answer else {}
            cells |= {date_title: answer["dates"][step]} if "dates" in answer else {"step": step + 1}
            for index, label in enumerate(self.model.labels):
                column = {"column": label} if len(self.model.labels) > 1 else {}
                # The shortest spelling of each float32, without the digits that a double adds.
                yield cells | column, {key: float(str(np.float32(answer[key][step][index]))) for key in keys}

    def _keys(self) -> list[str]:
        return [view.key for view in self.model.form.views if view.kind == "rows"]

    def _labels(self, steps: Any) -> dict[str, Any]:
        labels = {"id": self.example["id"]} if "id" in self.example else {}
        clock: Clock | None = self.example.get("clock")
        if clock and clock.step and len(steps):
            labels["dates"] = [clock.label(self.past + step) for step in steps]
        return labels

    def _open_steps(self, count: int) -> Any:
        clock: Clock | None = self.example.get("clock")
        given = np.flatnonzero(~np.isnan(self.example["series"]).all(1))
        if not clock or clock.unit not in ("seconds", "weekdays") or not len(given):
            return np.arange(count)
        times, step = clock.times(given), clock.resolution
        if not (week := open_times([times[times > times[-1] - _RECENT]], step, _EXCEPTIONS)):
            return np.arange(count)
        return np.flatnonzero(np.isin(clock.times(self.past + np.arange(count)) % WEEK // step * step, week))
