"""Puts each series' rows in time order, one to a step."""

import re
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from seqfw.data import Array, Example, Source
from seqfw_plugins.forecast.series.clock import DAY, EPOCH, Clock, find_clock, open_times
from seqfw_plugins.forecast.series.dates import Times

_FREQUENCIES = {
    "s|second": Clock("seconds", 0, 1),
    "min|minute": Clock("seconds", 0, 60),
    "h|hour": Clock("seconds", 0, 3600),
    "d|day|dai": Clock("seconds", 0, DAY),
    "w|week": Clock("seconds", 4 * DAY, 7 * DAY),  # from a Monday
    "(?-i:M)|mo|month": Clock("months", 0, 1),
    "q|quarter": Clock("months", 0, 3),
    "y|year": Clock("months", 0, 12),
}
_MOST_STEPS = 50_000_000


class Rows(NamedTuple):
    """Of one series."""

    times: Array
    lines: Array
    values: Array

    def at(self, chosen: Array | slice) -> "Rows":
        return Rows(self.times[chosen], self.lines[chosen], self.values[chosen])


def parse_frequency(text: str) -> Clock:
    for names, clock in _FREQUENCIES.items():
        if match := re.fullmatch(rf"([1-9]\d{{0,5}})? ?(?:{names})(?:s|ly)?", text.strip(), re.IGNORECASE):
            return clock._replace(step=clock.step * int(match[1] or 1))
    raise ValueError("give a step such as day, week, month, hour or 15min")


def in_steps(source: Source, when: Times | None, lines: Array, values: Array, groups: list[Array]) -> list[Example]:
    """For each group of rows: its `series`, with NaN for a skipped step, and its `clock` if it keeps one."""
    frequency = source.settings.get("frequency")
    if frequency and not (when and when.kind == "dates"):
        raise source.error("data.frequency needs a column of dates with their years, and none was found.")
    if not when:
        return [_by_line(source, lines[rows], values[rows], len(groups) == 1) for rows in groups]
    times, clock = when.values, parse_frequency(frequency) if frequency else None
    # Days, months and opening hours follow the local clock.
    is_daily = (clock.unit == "months" or clock.step >= DAY) if clock else (np.diff(np.unique(times)) >= DAY).all()
    is_by_day = when.offsets is not None and np.ptp(when.offsets) and (times % DAY >= 4 * 3600).all()
    zone = "" if when.offsets is None or is_daily or is_by_day else "Z"
    times = times - when.offsets if zone else times
    if clock:
        steps = (clock.in_unit(times) - clock.start) // clock.step
        if source.settings.get("aggregate") == "sum" and clock.times(steps.max() + 1) > times.max() + 3 * DAY:
            source.note("The dates end early in the last step, so its sum may be too low", int(lines[times.argmax()]))
        times = clock.times(steps)
    series = [Rows(times, lines, values).at(rows) for rows in groups]
    if when.kind in ("order", "cycle"):
        return [{"series": _in_turn(source, rows, when.kind == "cycle").values} for rows in series]
    is_local = when.kind == "dates" and not zone
    series = [_merged(source, _sorted(source, rows), is_local) for rows in series]
    if not (clock := clock or find_clock([rows.times for rows in series], when.kind == "dates")):
        return _without_a_clock(source, series)
    if sum(np.ptp(clock.in_unit(rows.times)) for rows in series) > _MOST_STEPS * clock.step:
        raise source.error(f"these dates span over {_MOST_STEPS:,} steps. Choose a longer data.frequency.")
    if clock.unit == "seconds" and (week := open_times([_snapped(clock, rows.times) for rows in series], clock.step)):
        series = [rows._replace(times=_snapped(clock, rows.times)) for rows in series]
        clock = Clock("weekdays", 0, 1, open=week)
    end = max(rows.times[-1] for rows in series)
    return [_on_the_clock(source, clock._replace(zone=zone), rows, end) for rows in series]


def _without_a_clock(source: Source, series: list[Rows]) -> list[Example]:
    longest = max(series, key=lambda rows: len(rows.times))
    steps = np.diff(longest.times)
    oddest = abs(np.log(steps / np.median(steps))).argmax()
    source.note(
        "The dates keep no regular step, so each row counts as one. To total them by the day, "
        "--set data.aggregate=sum --set data.frequency=day",
        int(longest.lines[oddest + 1]),
    )
    return [{"series": rows.values} for rows in series]


def _snapped(clock: Clock, times: Array) -> Array:
    moved, rows = clock.through(times)
    return moved.times(rows)


def _on_the_clock(source: Source, clock: Clock, rows: Rows, end: float) -> Example:
    """The sum of no rows is 0, up to the table's `end`."""
    own, places = clock.through(rows.times)
    if source.settings.get("aggregate") == "sum":
        _, to_the_end = clock.through(np.r_[rows.times, end])
        return {"series": spread(rows.values, places, to_the_end[-1] + 1, 0), "clock": own}
    skipped = "Dates that are skipped before a row are taken as missing values"
    if not source.gaps:
        skipped = "A date is skipped before a row, which still counts as one step"
    for row in np.flatnonzero(np.diff(places) > 1):
        first, last = own.times([places[row] + 1, places[row + 1] - 1])
        if not _clocks_change(first, last, clock.resolution):
            source.note(skipped, int(rows.lines[row + 1]))
    return {"series": spread(rows.values, places, places[-1] + 1), "clock": own}


def spread(values: Array, places: Array, length: int, fill: float = np.nan) -> Array:
    series = np.full((length, values.shape[1]), fill, float)
    series[places] = values
    return series


def _by_line(source: Source, lines: Array, values: Array, is_alone: bool) -> Example:
    """With no dates, an empty line is a missing value, unless the whole file is spaced so."""
    empty = np.setdiff1d(np.arange(lines[0], lines[-1]), lines).tolist() if is_alone else []
    are_gaps = 0 < len(empty) < len(lines) - 1
    taken = "taken as" if are_gaps else "skipped, although they may be"
    for line in empty:
        source.note(f"Empty lines are {taken} missing values", line)
    return {"series": spread(values, lines - lines[0], np.ptp(lines) + 1) if are_gaps else values}


def _in_turn(source: Source, rows: Rows, comes_round: bool) -> Rows:
    """A clock that starts again, such as the hour or `Jan-20` without its year, tells only which way the file runs."""
    rises, falls = (np.diff(rows.times) > 0).sum(), (np.diff(rows.times) < 0).sum()
    repeats = np.delete(rows.lines, np.unique(rows.times, return_index=True)[1])
    if not rises or not falls or (max(rises, falls) < 2 * min(rises, falls) and not len(repeats)):
        return _merged(source, _sorted(source, rows), False)
    for line in [] if comes_round else repeats.tolist():
        source.note(
            "Rows repeat an earlier row's time, and are read as one series in the file's order. "
            "If there are several series, name the column that tells them apart with data.id",
            line,
        )
    return rows.at(slice(None, None, -1 if falls >= 2 * rises else 1))


def _sorted(source: Source, rows: Rows) -> Rows:
    rows = rows.at(slice(None, None, -1)) if rows.times[0] > rows.times[-1] else rows  # newest first is ordinary
    for row in [] if source.settings.get("aggregate") else np.flatnonzero(np.diff(rows.times) < 0):
        if not _clocks_change(rows.times[row + 1], rows.times[row]):
            source.note("Rows that are out of time order are sorted by date", int(rows.lines[row + 1]))
    return rows.at(np.argsort(rows.times, kind="stable"))


def _merged(source: Source, rows: Rows, is_local: bool) -> Rows:
    """One row for each time. The hour that comes twice as the clocks go back is the mean of the two."""
    aggregate = source.settings.get("aggregate")
    times, firsts, counts = np.unique(rows.times, return_index=True, return_counts=True)
    step = np.diff(times).min(initial=DAY)
    for row in [] if aggregate else np.flatnonzero(counts > 1):
        if not (is_local and counts[row] == 2 and _clocks_change(times[row], times[row], step)):
            raise source.error(
                "this date is repeated. If the file holds several series, name the columns that tell them apart, as "
                "in --set data.id=store,item. To join the rows of one step, --set data.aggregate=sum (or mean), and "
                "name the step if the dates are finer, as in --set data.frequency=day.",
                int(rows.lines[firsts[row] + 1]),
            )
    given = np.add.reduceat(~np.isnan(rows.values), firsts, dtype=int)
    sums = np.where(given, np.add.reduceat(np.nan_to_num(rows.values), firsts), np.nan)
    return Rows(times, rows.lines[firsts], sums if aggregate == "sum" else sums / given.clip(min=1))


def _clocks_change(first: float, last: float, step: float = 0) -> bool:
    """Whether these local times lie in an hour at which clocks do: early on a Sunday, in spring or autumn."""
    if step > 3600 or last - first >= 3600 or not 0 < first < 2**33:
        return False
    time = EPOCH + timedelta(seconds=float(first))
    return time.isoweekday() == 7 and time.hour < 4 and time.month in (3, 4, 9, 10, 11)
