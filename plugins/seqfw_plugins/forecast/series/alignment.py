"""Lays out a series as a model has learnt it: in its columns, and on its clock."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqfw import SeqfwError
from seqfw.data import Array, Example
from seqfw_plugins.forecast.series.clock import Clock
from seqfw_plugins.forecast.series.timetable import spread


def in_column_order(example: Example, wanted: Sequence[str], place: str = "A series") -> Array:
    series: Array = example["series"]
    columns = list(example["columns"])
    if set(wanted) <= set(columns):
        return series[:, [columns.index(name) for name in wanted]]
    has_no_header = all(name.removeprefix("column ").isdecimal() for name in columns)
    if len(wanted) == len(columns) and (len(columns) == 1 or has_no_header):
        return series
    raise SeqfwError(f"{place} has the columns {', '.join(columns)}, but the model needs {', '.join(wanted)}.")


def on_learnt_clock(example: Example, learnt: Sequence[Any] | None) -> Example:
    """With the model's steps, if the rows fit them, as one row does, or the days of a shop that closes on some."""
    if not learnt or "clock" not in example:
        return example
    own, other, series = Clock(*example["clock"]), Clock(*learnt), example["series"]
    if own.in_words() == other.in_words() and list(own.open) == list(other.open):
        return example
    given = np.union1d(np.flatnonzero(~np.isnan(series).all(1)), [len(series) - 1])
    moved, places = other._replace(zone=own.zone).through(times := own.times(given))
    if "count" in (own.unit, other.unit) or (moved.times(places) != times).any():
        return example
    if len(places) > 1 and np.diff(places).min() != 1:
        return example
    example = example | {"series": spread(series[given], places, places[-1] + 1), "clock": moved}
    if "first" in example:
        example["first"] = int(np.r_[places, places[-1] + 1][np.searchsorted(given, example["first"])])
    return example


def step_warning(example: Example, learnt: Sequence[Any] | None) -> str | None:
    if not learnt or "clock" not in example:
        return None
    own, other = Clock(*example["clock"]), Clock(*learnt)
    if own.in_words() == other.in_words() or "count" in (own.unit, other.unit):
        return None
    return (
        f"The model has learnt steps of {other.in_words()}, and these dates have steps of {own.in_words()}. "
        "Its seasons will not fit them."
    )
