"""Reads the columns that say when a series' rows are, however they are spelt."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from seqfw.data import Source

_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?\d\d")
_TIME = re.compile(r"\d\d?:\d\d")
_NUMBERED_MONTH = re.compile(r"^(\d{4})[- ]?[Mm](\d\d?)$")
_YEAR_AND_MONTH = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])")
_COUNT = re.compile(r"-?\d+(\.\d+)?")
_CHINESE = str.maketrans("年月日", "-- ")
YEARS = ("year", "年", "年份")
CYCLES = ("quarter", "month", "月", "week", "day", "日", "hour", "minute")
"""Names of counts that start again, the longest unit first."""
_LAST_DAYS = (4, 5, 6, 7, 28, 29, 30, 31, 365, 366)
_LAST_COUNTS = {"quarter": (4,), "month": (12,), "月": (12,), "week": (52, 53), "day": _LAST_DAYS, "日": _LAST_DAYS}
"""The highest that each unit counts to. Days are those of a week, a month or a year."""

TimeKind = Literal["dates", "count", "cycle"]
"""Seconds since 1970; plain numbers; or values that may start again, and so only order the rows."""
Column = tuple[str, list[str]]
"""A lower-case name, and the cells."""


def is_date(cell: str) -> bool:
    return len(cell) < 50 and bool(re.search(r"\d", cell)) and _parse(cell, False) is not None


def tells_the_time(columns: list[Column]) -> list[bool]:
    """Beside a whole date, a year or a month says nothing more. Beside either, a row's number does not."""
    has_date = any(not _are_counts(cells) and not _lacks_year(cells) for _, cells in columns)
    has_year = has_date or any(name in YEARS for name, _ in columns)

    def is_spare(name: str, cells: list[str]) -> bool:
        if name in (*YEARS, *CYCLES):
            return has_date and name not in ("hour", "minute")
        return has_year and len(set(cells)) == len(cells)

    return [not (_are_counts(cells) and is_spare(name, cells)) for name, cells in columns]


def plainly_written(cells: list[str]) -> list[str]:
    """pandas writes whole numbers as 7.0, and 202401 is a month."""
    if not all(map(_COUNT.fullmatch, cells)):
        return cells
    cells = [re.sub(r"\.0+$", "", cell) for cell in cells]
    return [f"{cell[:4]}-{cell[4:]}-01" for cell in cells] if all(map(_YEAR_AND_MONTH.fullmatch, cells)) else cells


def to_times(source: Source, columns: list[Column], lines: Sequence[int]) -> tuple[NDArray[np.float64], TimeKind]:
    """Each row's time, from the columns that give it."""
    (name, cells), *finer = _joined(sorted(columns, key=_fineness))
    times = _read(source, cells, lines)
    if finer and len(np.unique(times)) < len(times):
        keys = np.stack([times, *(_read(source, column, lines) for _, column in finer)], 1)
        ranks = np.unique(keys, axis=0, return_inverse=True)[1].ravel().astype(float)
        if ranks.max() + 1 > len(np.unique(times)):  # otherwise they only repeat what the first says
            return ranks, "cycle"
    if _are_counts(cells):
        return times, "cycle" if name in CYCLES else "count"
    return times, "cycle" if _lacks_year(cells) else "dates"


def _lacks_year(cells: list[str]) -> bool:
    return any(_parse(cell, False) != _parse(cell, False, 2004) for cell in list(dict.fromkeys(cells))[:100])


def _joined(columns: list[Column]) -> list[Column]:
    """Makes one column of a year beside a month and a day, or of a date beside an hour."""
    (name, cells), *finer = columns
    for unit, pattern in (("quarter", "{}Q{}"), ("month", "{}-{:0>2}"), ("day", "{}-{:0>2}"), ("hour", "{} {}:00")):
        parts = dict(finer).get(unit, [])
        fits = {"quarter": name in YEARS, "month": name in YEARS, "day": name == "month", "hour": name not in YEARS}
        if parts and fits[unit] and _are_counts(parts) and (name in YEARS or not _are_counts(cells)):
            joined = list(map(pattern.format, cells, parts))
            if ":" not in cells[0] and all(map(is_date, set(joined))):
                name, cells, finer = unit, joined, [column for column in finer if column[0] != unit]
    if finer and _TIME.match(finer[-1][1][0]) and not _are_counts(cells) and ":" not in cells[0]:
        cells, finer = [f"{date} {time}" for date, time in zip(cells, finer[-1][1], strict=True)], []
    return [(name, cells), *finer]


def _fineness(column: Column) -> int:
    name, cells = column
    if _TIME.match(cells[0]):
        return len(CYCLES)
    return CYCLES.index(name) if name in CYCLES and _are_counts(cells) else -2 if name in YEARS else -1


def _are_counts(cells: list[str]) -> bool:
    are_dates = (len(cell) == 8 and cell.isdecimal() and is_date(cell) for cell in cells)
    return all(map(_COUNT.fullmatch, cells)) and not all(are_dates)


def comes_round(columns: list[Column]) -> bool:
    """Whether one series would show these times again, as it does the hours of a day or the months of a year."""
    name, cells = min(columns, key=_fineness)
    if _TIME.match(cells[0]) or name in ("hour", "minute"):
        return True
    return _are_counts(cells) and max(map(float, cells)) in _LAST_COUNTS.get(name, ())


def unwound(times: NDArray[np.float64]) -> NDArray[np.float64]:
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
    firsts = np.sort(np.unique(day_first, return_index=True)[1])  # several series repeat their dates
    in_order = [times for times in readings if abs(np.sign(np.diff(times[firsts])).sum()) == len(firsts) - 1]
    if not in_order and (np.argsort(readings[0][firsts]) != np.argsort(readings[1][firsts])).any():
        raise source.error(f"'{cells[0]}' may be day or month first. Write dates as 2024-01-31.", lines[0])
    return min(in_order or readings, key=_unevenness)


def _unevenness(times: NDArray[np.float64]) -> int:
    """The number of long steps. The margin allows for months of different lengths."""
    steps = np.diff(np.unique(times))
    return int((steps > 1.4 * np.quantile(steps, 0.5, method="lower")).sum()) if len(steps) else 0


def _parse_all(source: Source, cells: list[str], lines: Sequence[int], day_first: bool) -> NDArray[np.float64]:
    times = np.empty(len(cells))
    for row, cell in enumerate(cells):
        if (time := _parse(cell, day_first)) is None:
            raise source.error(f"'{cell[:40]}' is not a date. Write it as 2024-01-31, or remove the row.", lines[row])
        times[row] = time
    return times


@lru_cache(maxsize=1 << 16)
def _parse(cell: str, day_first: bool, default_year: int = 2000) -> float | None:
    try:
        try:
            time = datetime.fromisoformat(cell)
        except ValueError:
            cell = re.sub(r"Q([1-4])", lambda q: f" {('Jan', 'Apr', 'Jul', 'Oct')[int(q[1]) - 1]} ", cell)
            cell = _NUMBERED_MONTH.sub(r"\1-\2-01", cell)
            with warnings.catch_warnings(action="ignore"):  # Unknown time zones.
                time = parser.parse(
                    cell.translate(_CHINESE).rstrip("- "),
                    default=datetime(default_year, 1, 1),
                    dayfirst=day_first and bool(_YEAR_LAST.match(cell)),
                )
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    except (ValueError, ArithmeticError):
        return None
