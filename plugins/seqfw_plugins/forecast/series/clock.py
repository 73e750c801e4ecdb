"""The regular steps that a series' rows stand at."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np

from seqfw.data import Array

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_TOLERANCE = 0.1
"""The share of a step by which a time may be off, as a day is when the clocks change."""
_FIRST_WEEKDAY, _LAST_DAY, _LAST_WEEKDAY = 0, 31, 32

Unit = Literal["count", "seconds", "weekdays", "months"]


class Clock(NamedTuple):
    """Row r stands at `start + r * step`, in units since 1970. It is JSON, as a list."""

    unit: Unit
    start: float
    step: float
    day: int = 1
    """For months: the day, or one of `_FIRST_WEEKDAY`, `_LAST_DAY` and `_LAST_WEEKDAY`."""
    zone: str = ""
    time_of_day: float = 0
    """For months and weekdays, in seconds."""

    def time(self, row: int) -> datetime | float:
        value = self.start + row * self.step
        if self.unit == "count":
            return value
        if self.unit == "seconds":
            return _EPOCH + timedelta(seconds=value)
        if self.unit == "months":
            date = _day_in(np.datetime64(int(value), "M"), self.day)
        else:
            date = np.busday_offset(_EPOCH.date(), int(value))
        return _EPOCH + timedelta(days=int(date.astype(int)), seconds=self.time_of_day)

    def label(self, row: int) -> str:
        if not isinstance(time := self.time(row), datetime):
            return f"{time:.15g}"
        has_hours = (self.start % DAY or self.step % DAY) if self.unit == "seconds" else self.time_of_day
        return time.isoformat(" ") + self.zone if has_hours else time.date().isoformat()

    def through(self, times: Array, step: int) -> "Clock":
        """With the start and the day of one series. `times` are in seconds, and the last stands at that `step`."""
        start = float(in_unit(times[-1:], self.unit)[0] - step * self.step)
        if self.unit in ("count", "seconds"):
            return self._replace(start=start)
        days = _days(times)
        months = days.astype("datetime64[M]")
        latest = int((days - months).max().astype(int)) + 1
        choices = _LAST_DAY, latest, _LAST_WEEKDAY, _FIRST_WEEKDAY
        day = next((day for day in choices if (_day_in(months, day) == days).all()), latest)
        return self._replace(start=start, day=day, time_of_day=float(times[-1] % DAY))

    def beside(self, learnt: Sequence[Any], rows: int) -> tuple["Clock", str | None]:
        """With the step of the clock that a model has `learnt`, if the rows fit that too, as one row or the days of
        one week may. Otherwise it stays, and there is a warning."""
        other = Clock(*learnt)
        if (self.unit, self.step) == (other.unit, other.step) or "count" in (self.unit, other.unit):
            return self, None
        ours: list[Any] = [self.time(row) for row in range(rows)]
        times = np.array([(time - _EPOCH).total_seconds() for time in ours])
        moved = other._replace(zone=self.zone).through(times, rows - 1)
        if all(moved.time(row) == time for row, time in enumerate(ours)):
            return moved, None
        return self, (
            f"The model has learnt steps of {other._step_in_words()}, and these dates have steps of "
            f"{self._step_in_words()}. Its seasons will not fit them."
        )

    def _step_in_words(self) -> str:
        lengths = {"day": DAY, "hour": 3600, "minute": 60} if self.unit == "seconds" else {}
        whole = ((name, self.step / size) for name, size in lengths.items() if self.step % size == 0)
        name, count = next(whole, (self.unit.removesuffix("s"), self.step))
        return f"{count:g} {name}{'s' * (count != 1)}"

    def season(self) -> int | None:
        """The rows in a day, a week or a year, whichever comes next above the step. None for a mere count."""
        periods = {"seconds": (3600, DAY, 7 * DAY, 364 * DAY), "weekdays": (5,), "months": (12,), "count": ()}
        rows = [period / self.step for period in periods[self.unit] if self.step and period % self.step == 0]
        fitting = [int(count) for count in rows if 1 < count <= 288]
        if self.unit == "seconds" and 300 <= self.step < 3600:  # a day matters more than an hour
            fitting = fitting[-1:]
        return fitting[0] if fitting else 1 if self.unit == "months" else None


def find_clock(times: Array, steps: Array, are_dates: bool) -> Clock | None:
    """A clock that starts at 0. None if the times keep no regular step.

    `times` are sorted within each series. `steps` says, for each but the first, whether it has the same series before.
    """
    unit: Unit = _calendar_unit(times, steps) if are_dates else "count"
    differences = np.diff(in_unit(times, unit))[steps]
    if not len(differences):
        return Clock(unit, 0, 0)
    sizes, counts = np.unique(differences, return_counts=True)
    for step in (sizes[counts.argmax()], sizes[0]):
        rows = differences / step
        if (abs(rows - rows.round()) <= _TOLERANCE).all() and rows.min() > 0.5 and rows.mean() <= 10:
            return Clock(unit, 0, float(step))
    return None


def in_unit(times: Array, unit: Unit) -> Array:
    if unit == "months":
        return _days(times).astype("datetime64[M]").astype(float)
    return np.busday_count("1970-01-01", _days(times)).astype(float) if unit == "weekdays" else times


def _calendar_unit(times: Array, steps: Array) -> Unit:
    days = _days(times)
    months, differences = days.astype("datetime64[M]"), np.diff(days.astype(int))[steps]
    if not len(differences) or np.diff(times)[steps].min() < (1 - _TOLERANCE) * DAY:
        return "seconds"
    keeps_its_day = len(np.unique(days - months)) == 1 or (_day_in(months, _LAST_DAY) == days).all()
    is_monthly = keeps_its_day or (differences % 7).any()
    if differences.min() >= 26 and is_monthly and np.diff(months.astype(int))[steps].all():
        return "months"
    if np.is_busday(days).all() and differences.min() == 1 and (differences == 3).any():
        return "weekdays"
    return "seconds"


def _days(times: Array) -> Array:
    return (times // DAY).astype("int64").astype("datetime64[D]")


def _day_in(months: Any, day: int) -> Any:
    first, last = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]") - 1
    if day == _FIRST_WEEKDAY:
        return np.busday_offset(first, 0, roll="forward")
    return np.busday_offset(last, 0, roll="backward") if day == _LAST_WEEKDAY else np.minimum(first + day - 1, last)
