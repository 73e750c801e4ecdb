"""Puts each series' rows in time order, and finds the step at which each row stands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqfw.data import Array, Source
from seqfw_plugins.forecast.series.clock import DAY, Clock, find_clock, in_unit
from seqfw_plugins.forecast.series.dates import Column, comes_round, to_times, unwound

_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[-+]\d\d:?\d\d)$")


class Timetable(NamedTuple):
    order: Array
    """The file's rows of one series, in time order."""
    places: Array
    """The step of each."""
    clock: Clock | None = None


def timetables(
    source: Source, columns: list[Column], numbers: Sequence[int], groups: list[list[int]]
) -> list[Timetable]:
    """`columns` tell the time, `numbers` are the rows' lines, and `groups` list each series' rows."""
    lines = np.array(numbers)
    if not columns:
        return [Timetable(np.array(rows), _places_by_line(source, lines[rows], len(groups))) for rows in groups]
    times, kind = to_times(source, columns, numbers)
    if kind == "cycle":
        may_be_stacked = source.gaps and not comes_round(columns)
        for rows in groups:
            in_turn = unwound(times[rows])
            if may_be_stacked and (in_turn != times[rows]).any():
                _note_repeats(source, times[rows], lines[rows])
            times[rows] = in_turn
    orders = [np.array(rows)[_time_order(source, times[rows], lines[rows])] for rows in groups]
    every = np.concatenate(orders)
    follows = np.concatenate([np.arange(len(order)) > 0 for order in orders])[1:]
    differences = np.diff(times[every])[follows]
    untimed = [Timetable(order, np.arange(len(order))) for order in orders]
    if kind == "cycle" or not differences.all():
        return untimed

    is_zoned = any(_ZONE.search(cells[0]) for _, cells in columns)
    if is_zoned and len(differences) and differences.min() >= DAY - 3600:  # days and months follow the local calendar
        local = [(name, [_ZONE.sub("", cell) for cell in cells]) for name, cells in columns]
        times, is_zoned = to_times(source, local, numbers)[0], False
    if not (clock := find_clock(times[every], follows, kind == "dates")):
        oddest = abs(np.log(differences / np.median(differences))).argmax()
        line = int(lines[every][1:][follows][oddest])
        source.note("The dates keep no regular step, so each row counts as one", line)
        return untimed
    clock = clock._replace(zone="Z" * is_zoned)
    return [Timetable(order, *_on_the_clock(source, clock, times[order], lines[order])) for order in orders]


def _note_repeats(source: Source, times: Array, lines: Array) -> None:
    firsts = np.unique(times, return_index=True)[1]
    for line in np.delete(lines, firsts).tolist():
        source.note(
            "Rows repeat an earlier row's time, and are read as one series in the file's order. "
            "If there are several series, name the column that tells them apart with data.id",
            line,
        )


def _on_the_clock(source: Source, clock: Clock, times: Array, lines: Array) -> tuple[Array, Clock]:
    steps = (np.diff(in_unit(times, clock.unit)) / (clock.step or 1)).round().astype(int)
    skipped = "Dates that are skipped before a row are taken as missing values"
    for line in lines[1:][steps > 1].tolist():
        source.note(skipped if source.gaps else "A date is skipped before a row, which still counts as one step", line)
    places = np.r_[0, steps.cumsum()] if source.gaps else np.arange(len(times))
    return places, clock.through(times, int(places[-1]))


def _places_by_line(source: Source, lines: Array, series: int) -> Array:
    """With no dates, an empty line is a missing value, unless the whole file is spaced so."""
    empty = sorted(set(range(lines[0], lines[-1])).difference(lines.tolist())) if series == 1 else []
    are_gaps = source.gaps and 0 < len(empty) < len(lines) - 1
    for line in empty:
        source.note(
            "Empty lines are " + ("taken as" if are_gaps else "skipped, although they may be") + " missing values", line
        )
    places: Array = lines - lines[0] if are_gaps else np.arange(len(lines))
    return places


def _time_order(source: Source, times: Array, lines: Array) -> Array:
    order = np.argsort(times, kind="stable")
    if times[0] > times[-1] and not (np.diff(times) > 0).any():  # Newest first is ordinary.
        order = np.arange(len(times))[::-1]
    else:
        for line in lines[1:][np.diff(times) < 0].tolist():
            source.note("Rows that are out of time order are sorted by date", line)
    for line in lines[order][1:][np.diff(times[order]) == 0].tolist():
        if source.gaps:
            raise source.error(
                "this date is repeated. If the file holds several series, name the columns that tell them apart, as "
                "in --set data.id=store,item. Otherwise keep one row for each date. Where the clocks went "
                "back, write each time with its offset from UTC.",
                line,
            )
        source.note("A date is repeated, and each of its rows counts as a step", line)
    return order
