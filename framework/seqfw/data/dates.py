"""Puts a series' rows in order by their dates, however those are spelt."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from seqfw.data.source import Source

_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?\d\d")
_TIME = re.compile(r"\d\d?:\d\d")
_CHINESE = str.maketrans("年月日", "-- ")
YEARS = ("year", "年", "年份")
CYCLES = ("quarter", "month", "月", "week", "day", "日", "hour", "minute")
"""Names of counts that start again, the longest unit first."""


def is_date(cell: str) -> bool:
    return len(cell) < 50 and bool(re.search(r"\d", cell)) and _parse(cell, False) is not None


def to_times(source: Source, columns: list[tuple[str, list[str]]], lines: Sequence[int]) -> NDArray[np.float64]:
    """Each row's time [rows] in any unit, from the columns that give it and their lower-case names."""
    (name, cells), *finer = sorted(columns, key=_fineness)
    if finer and _TIME.match(finer[-1][1][0]) and not _are_counts(cells) and ":" not in cells[0]:
        cells, finer = [f"{date} {time}" for date, time in zip(cells, finer[-1][1], strict=True)], []
    times = _read(source, cells, lines)
    if finer and len(np.unique(times)) < len(times):
        keys = np.stack([times, *(_read(source, column, lines) for _, column in finer)], 1)
        return _unwound(np.unique(keys, axis=0, return_inverse=True)[1].ravel().astype(float))
    repeats = name in CYCLES if _are_counts(cells) else any(_parse(c, False) != _parse(c, False, 2004) for c in cells)
    return _unwound(times) if repeats else times


def _fineness(column: tuple[str, list[str]]) -> int:
    name, cells = column
    if _TIME.match(cells[0]):
        return len(CYCLES)
    return CYCLES.index(name) if name in CYCLES and _are_counts(cells) else -2 if name in YEARS else -1


def _are_counts(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and not all(len(cell) == 8 and is_date(cell) for cell in cells)


def _unwound(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """A clock that starts again, such as the hour or `Jan-20` without its year, tells only which way the file runs."""
    rises, falls = (np.diff(times) > 0).sum(), (np.diff(times) < 0).sum()
    shuffled = max(rises, falls) < 2 * min(rises, falls) and len(np.unique(times)) == len(times)
    if shuffled or not rises or not falls:
        return times
    return np.arange(len(times), dtype=np.float64)[:: -1 if falls >= 2 * rises else 1]


def _read(source: Source, cells: list[str], lines: Sequence[int]) -> NDArray[np.float64]:
    if _are_counts(cells):
        return np.array([float(cell) for cell in cells])
    pairs = [(int(match[1]), int(match[2])) for match in map(_YEAR_LAST.match, cells) if match]
    if not pairs or any(second > 12 for _, second in pairs):
        return _parse_all(source, cells, lines, False)
    day_first = _parse_all(source, cells, lines, True)
    if any(first > 12 for first, _ in pairs):
        return day_first
    readings = [day_first, _parse_all(source, cells, lines, False)]
    in_order = [times for times in readings if abs(np.sign(np.diff(times)).sum()) == len(times) - 1]
    if not in_order and (np.argsort(readings[0]) != np.argsort(readings[1])).any():
        raise source.error(f"'{cells[0]}' may be day or month first. Write dates as 2024-01-31.", lines[0])
    return min(in_order or readings, key=lambda times: len(_gaps(np.sort(times))))


def time_order(source: Source, times: NDArray[np.float64], lines: Sequence[int]) -> NDArray[np.intp]:
    """The indexes that sort the rows. Times that are skipped, repeated or out of order are noted."""
    order = np.argsort(times, kind="stable")
    if times[0] > times[-1] and not (np.diff(times) > 0).any():  # Newest first is ordinary.
        order = np.arange(len(times))[::-1]
    else:
        for row in np.flatnonzero(np.diff(times) < 0):
            source.note("Rows that are out of time order are sorted by date", lines[int(row) + 1])
    for row in np.flatnonzero(np.diff(times[order]) == 0):
        source.note("A date is repeated, and each of its rows counts as a step", lines[order[row + 1]])
    for row in _gaps(times[order]):
        source.note("A date is skipped before a row, which still counts as one step", lines[order[row + 1]])
    return order


def _gaps(times: NDArray[np.float64]) -> NDArray[np.intp]:
    steps = np.diff(times)
    if not (steps > 0).any():
        return np.zeros(0, np.intp)
    # The margin allows for months of different lengths.
    return np.flatnonzero(steps > 1.4 * np.quantile(steps[steps > 0], 0.5, method="lower"))


def _parse_all(source: Source, cells: list[str], lines: Sequence[int], day_first: bool) -> NDArray[np.float64]:
    times = np.empty(len(cells))
    for row, cell in enumerate(cells):
        if (time := _parse(cell, day_first)) is None:
            raise source.error(f"'{cell[:40]}' is not a date. Write it as 2024-01-31, or remove the row.", lines[row])
        times[row] = time
    return times


def _parse(cell: str, day_first: bool, default_year: int = 2000) -> float | None:
    try:
        try:
            time = datetime.fromisoformat(cell)
        except ValueError:
            cell = re.sub(r"Q([1-4])", lambda q: f" {('Jan', 'Apr', 'Jul', 'Oct')[int(q[1]) - 1]} ", cell)
            with warnings.catch_warnings(action="ignore"):  # Unknown time zones.
                time = parser.parse(
                    cell.translate(_CHINESE).rstrip("- "),
                    default=datetime(default_year, 1, 1),
                    dayfirst=day_first and bool(_YEAR_LAST.match(cell)),
                )
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    except (ValueError, ArithmeticError):
        return None
