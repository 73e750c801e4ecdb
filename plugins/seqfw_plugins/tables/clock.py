"""The regular steps that a series' rows stand at."""

import calendar
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np

from seqfw.data import Array

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_TOLERANCE = 0.1
"""The share of a step by which a time may be off, as a day is when the clocks change."""

Unit = Literal["count", "seconds", "weekdays", "months"]


class Clock(NamedTuple):
    """Row r stands at `start + r * step`, in units since 1970. It is JSON, as a list."""

    unit: Unit
    start: float
    step: float
    day: int = 1
    """For months: the day, where 31 is the last."""
    zone: str = ""

    def time(self, row: int) -> datetime | float:
        value = self.start + row * self.step
        if self.unit == "count":
            return value
        if self.unit == "months":
            year, month = 1970 + int(value) // 12, int(value) % 12 + 1
            return datetime(year, month, min(self.day, calendar.monthrange(year, month)[1]))
        if self.unit == "weekdays":
            value = np.busday_offset(_EPOCH.date(), int(value)).astype(int) * _DAY
        return _EPOCH + timedelta(seconds=float(value))

    def label(self, row: int) -> str:
        if not isinstance(time := self.time(row), datetime):
            return f"{time:.15g}"
        has_hours = self.unit == "seconds" and (self.start % _DAY or self.step % _DAY)
        return time.isoformat(" ") + self.zone if has_hours else time.date().isoformat()

    def season(self) -> int | None:
        """The rows in a day, a week or a year, whichever comes next above the step. None for a mere count."""
        periods = {"seconds": (3600, _DAY, 7 * _DAY, 364 * _DAY), "weekdays": (5,), "months": (12,), "count": ()}
        rows = [period / self.step for period in periods[self.unit] if self.step and period % self.step == 0]
        fitting = [int(count) for count in rows if 1 < count <= 288]
        if self.unit == "seconds" and 300 <= self.step < 3600:  # a day matters more than an hour
            fitting = fitting[-1:]
        return fitting[0] if fitting else 1 if self.unit == "months" else None


def find_clock(times: Array, steps: Array, are_dates: bool) -> tuple[Clock, Array] | None:
    """A clock that starts at 0, and the times in its unit. None if they keep no regular step.

    `times` are sorted within each series. `steps` says, for each but the first, whether it has the same series before.
    """
    clock, values = _in_calendar_units(times, steps) if are_dates else (Clock("count", 0, 0), times)
    differences = np.diff(values)[steps]
    if not len(differences):
        return clock, values
    sizes, counts = np.unique(differences, return_counts=True)
    for step in (sizes[counts.argmax()], sizes[0]):
        rows = differences / step
        if (abs(rows - rows.round()) <= _TOLERANCE).all() and rows.min() > 0.5 and rows.mean() <= 10:
            return clock._replace(step=float(step)), values
    return None


def _in_calendar_units(times: Array, steps: Array) -> tuple[Clock, Array]:
    days = (times // _DAY).astype("int64").astype("datetime64[D]")
    months, differences = days.astype("datetime64[M]"), np.diff(times)[steps]
    if (times % _DAY).any() or not len(differences):
        return Clock("seconds", 0, 0), times
    day_of_month = (days - months).astype(int) + 1
    ends_month = (days + 1).astype("datetime64[M]") != months
    is_monthly = ends_month.all() or (day_of_month == day_of_month[0]).all() or (differences % (7 * _DAY)).any()
    if differences.min() >= 26 * _DAY and is_monthly and np.diff(months.astype(int))[steps].all():
        return Clock("months", 0, 0, 31 if ends_month.all() else int(day_of_month[-1])), months.astype(float)
    if np.is_busday(days).all() and differences.min() == _DAY and (differences == 3 * _DAY).sum() > 1:
        return Clock("weekdays", 0, 0), np.busday_count("1970-01-01", days).astype(float)
    return Clock("seconds", 0, 0), times
