"""The regular steps that a series' rows stand at."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np

from seqfw.data import Array

DAY = 86_400
WEEK = 7 * DAY
EPOCH = datetime(1970, 1, 1)
"""A Thursday."""
_WEEKEND = (2, 3)
_TOLERANCE = 0.1
"""The share of a step by which a time may be off."""
_FIRST_WEEKDAY, _LAST_DAY, _LAST_WEEKDAY = 0, 31, 32


class Clock(NamedTuple):
    """Row r stands at `start + r * step`, in units since 1970. It is JSON, as a list."""

    unit: Literal["count", "seconds", "weekdays", "months"]
    """`weekdays` counts the times of the week that are `open`."""
    start: float
    step: float
    day: int = 1
    """For months: the day, or one of `_FIRST_WEEKDAY`, `_LAST_DAY` and `_LAST_WEEKDAY`."""
    zone: str = ""
    time_of_day: float = 0
    """For months and weekdays: the seconds past the start of the day, or of the open time."""
    open: Sequence[int] = (0, DAY, 4 * DAY, 5 * DAY, 6 * DAY)
    """In seconds from a Thursday's start. By default, Monday to Friday."""

    @property
    def resolution(self) -> float:
        """The step, with no closed time in between."""
        return float(np.gcd.reduce([*self.open, DAY])) if self.unit == "weekdays" else self.step

    def times(self, rows: Any) -> Array:
        """In seconds, or as the count."""
        values = self.start + np.asarray(rows) * self.step
        if self.unit == "months":
            values = _day_in(values.astype(int).astype("datetime64[M]"), self.day).astype(int) * DAY
        elif self.unit == "weekdays":
            weeks, slots = np.divmod(values.astype(int), len(self.open))
            values = weeks * WEEK + np.array(self.open)[slots]
        return np.asarray(values + self.time_of_day)

    def in_unit(self, times: Array) -> Array:
        if self.unit == "weekdays":
            return np.asarray(times // WEEK * len(self.open) + np.searchsorted(self.open, times % WEEK, "right") - 1)
        return _days(times).astype("datetime64[M]").astype(float) if self.unit == "months" else times

    def label(self, row: int) -> str:
        if self.unit == "count":
            return f"{self.times(row):.15g}"
        time = EPOCH + timedelta(seconds=float(self.times(row)))
        has_hours = (self.times([0, 1, row]) % DAY).any()
        return time.isoformat(" ") + self.zone if has_hours else time.date().isoformat()

    def through(self, times: Array) -> tuple["Clock", Array]:
        """With the start and the day of one series; and the row of each of its times."""
        values = self.in_unit(times)
        rows = np.r_[0, (np.diff(values) / (self.step or 1)).round().astype(int).cumsum()]
        moved = self._replace(start=float(values[-1] - rows[-1] * self.step))
        if self.unit == "weekdays":
            moved = moved._replace(time_of_day=float(times[-1] % self.resolution))
        elif self.unit == "months":
            days = _days(times)
            months = days.astype("datetime64[M]")
            latest = int((days - months).max().astype(int)) + 1
            choices = _LAST_DAY, latest, _LAST_WEEKDAY, _FIRST_WEEKDAY
            day = next((day for day in choices if (_day_in(months, day) == days).all()), latest)
            moved = moved._replace(day=day, time_of_day=float(times[-1] % DAY))
        return moved, rows

    def in_words(self) -> str:
        """Its step."""
        lengths = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
        lengths = {"months": {"month": 1}, "count": {}}.get(self.unit, lengths)
        whole = ((name, self.resolution / size) for name, size in lengths.items() if self.resolution % size == 0)
        name, count = next(whole, (self.unit.removesuffix("s"), self.step))
        calendar = f", {len(self.open)} times a week" * (self.unit == "weekdays")
        return f"{count:g} {name}{'s' * (count != 1)}{calendar}"

    def season(self) -> int | None:
        """The rows in a day, a week or a year, whichever comes next above the step. None for a mere count."""
        if self.unit == "weekdays":
            _, each_day = np.unique(np.array(self.open) // DAY, return_counts=True)
            return int(each_day[0]) if 1 < each_day.min() == each_day.max() else len(self.open)
        periods = {"seconds": (3600, DAY, WEEK, 364 * DAY), "months": (12,), "count": ()}
        rows = [period / self.step for period in periods[self.unit] if self.step and period % self.step == 0]
        fitting = [int(count) for count in rows if 1 < count <= 288]
        if self.unit == "seconds" and 300 <= self.step < 3600:  # a day matters more than an hour
            fitting = fitting[-1:]
        return fitting[0] if fitting else 1 if self.unit == "months" else None


def find_clock(series: Sequence[Array], are_dates: bool) -> Clock | None:
    """`series` holds each one's rising times. None if they keep no regular step."""
    clock = Clock("count" if not are_dates else "months" if _are_monthly(series) else "seconds", 0, 0)
    differences = np.concatenate([np.diff(clock.in_unit(times)) for times in series])
    if not len(differences):
        return clock
    sizes, counts = np.unique(differences, return_counts=True)
    for step in (sizes[counts.argmax()], sizes[0], DAY)[: 2 + (clock.unit == "seconds")]:
        rows = differences / step
        if (abs(rows - rows.round()) <= _TOLERANCE).all() and rows.min() > 0.5 and rows.mean() <= 10:
            return clock._replace(step=float(step))
    return None


def open_times(series: Sequence[Array], step: float, exceptions: float = 0) -> Sequence[int] | None:
    """As `Clock.open`, or None where no time is closed. One is, if it is skipped too often to be chance.

    It may have a row all the same in a share of `exceptions`.
    """
    if step < 60 or DAY % step:
        return None
    given = [(times // step).astype(int) for times in series]
    spanned = np.concatenate([np.arange(steps[0], steps[-1] + 1) for steps in given])
    slots = int(WEEK / step)
    seen = np.bincount(np.concatenate(given) % slots, minlength=slots).reshape(7, -1)  # [weekday, time of day]
    due = np.bincount(spanned % slots, minlength=slots).reshape(7, -1)
    skipped = 1 - seen.sum() / due[seen > 0].sum()
    closed = np.zeros(seen.shape, bool)
    for rows, times in ((seen, due), (seen.sum(0), due.sum(0))):
        closed |= (rows <= exceptions * times) & (times >= 3) & (skipped**times < 0.001)
    closed[_WEEKEND, :] |= not seen[_WEEKEND, :].any() and due[_WEEKEND, :].all() and skipped < 0.2
    return (np.flatnonzero(~closed) * int(step)).tolist() if closed.any() and not closed.all() else None


def _are_monthly(series: Sequence[Array]) -> bool:
    differences = np.concatenate([np.diff(times // DAY) for times in series])
    if not len(differences) or differences.min() < 26:
        return False
    days = _days(np.concatenate(series))
    months = days.astype("datetime64[M]")
    keeps_its_day = len(np.unique(days - months)) == 1 or (_day_in(months, _LAST_DAY) == days).all()
    has_one_a_month = all(np.diff(_days(times).astype("datetime64[M]")).all() for times in series)
    return has_one_a_month and bool(keeps_its_day or (differences % 7).any())


def _days(times: Array) -> Array:
    return (times // DAY).astype("int64").astype("datetime64[D]")


def _day_in(months: Any, day: int) -> Any:
    first, last = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]") - 1
    if day == _FIRST_WEEKDAY:
        return np.busday_offset(first, 0, roll="forward")
    return np.busday_offset(last, 0, roll="backward") if day == _LAST_WEEKDAY else np.minimum(first + day - 1, last)
