"""Reads the columns that say when a series' rows are."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from dateutil import parser

from seqfw.data import Array, Source
from seqfw_plugins.forecast.series.clock import DAY, EPOCH, find_clock

_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?\d\d?[./-] ?\d\d")
_TIME = re.compile(r"\d\d?:\d\d")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(?:[- ]?[Mm](\d\d?)|(0[1-9]|1[0-2]))")
_CHINESE = str.maketrans("年月日", "-- ")
_NO_YEAR = 4
"""A leap year that no table means."""
_EXCEL_1970, _EXCEL_DAYS = 25_569, (10_000, 80_000)
"""As a spreadsheet counts days: 1970, and the span from 1927 to 2119."""
_CYCLES = {"quarter": (4,), "month": (12,), "week": (52, 53), "day": (4, 5, 6, 7, 28, 29, 30, 31, 365, 366)}
"""The highest that each unit counts to. Days are those of a week, a month or a year."""
UNITS = ("year", *_CYCLES, "hour", "minute")
PLAIN_COUNTS = ("index", "step", "t", "time_idx")

Columns = dict[str, list[str]]
"""Cells, by the name of their column."""


class Times(NamedTuple):
    values: Array
    kind: Literal["dates", "count", "order", "cycle"]
    """Local seconds since 1970; plain numbers; values that only order the rows; or those that may start again."""
    offsets: Array | None = None
    """From UTC, in seconds, where the dates give them."""


def is_date(cell: str, date_format: str | None = None) -> bool:
    if len(cell) > 50 or not re.search(r"\d", cell):
        return False
    return bool(_YEAR_LAST.match(cell) or _parse(cell) or _parse(cell, date_format))


def read_times(source: Source, columns: Columns, lines: Array) -> Times:
    """Each row's time. Beside a whole date, a year, a month or a row's number says nothing more."""
    columns = {name: [cell.removesuffix(".0") for cell in cells] for name, cells in columns.items()}  # pandas' 7.0
    date_format = source.settings.get("date_format")
    counts = {name: np.array(cells, float) for name, cells in columns.items() if _are_counts(cells, date_format)}
    units = {unit: counts[unit] for unit in UNITS if unit in counts}
    written = [cells for name, cells in columns.items() if name not in counts]
    hours = [cells for cells in written if _TIME.match(cells[0])]
    dates = next((cells for cells in written if cells not in hours), None)
    if not dates and "year" in units and units.keys() & {"month", "quarter"}:
        months = units["month"] if "month" in units else 3 * units["quarter"] - 2
        parts = zip(units["year"], months, units.get("day", np.ones(len(lines))), strict=True)
        dates = [f"{year:04.0f}-{month:02.0f}-{day:02.0f}" for year, month, day in parts]
    if dates:
        times = _read_dates(source, dates, lines)
        if not np.any(times.values % DAY):  # the time of day may have columns of its own
            counted = 3600 * units.get("hour", 0) + 60 * units.get("minute", 0)
            of_day = _read_dates(source, hours[0], lines).values % DAY if hours else counted
            times = times._replace(values=times.values + of_day)
        return times
    for name, values in counts.items():
        if name not in PLAIN_COUNTS and _EXCEL_DAYS[0] < values.min() <= values.max() < _EXCEL_DAYS[1]:
            return Times(((values - _EXCEL_1970) * DAY).round(), "dates")
        if source.settings.get("frequency") and 1e8 < values.min() <= values.max() < 1e10:  # Unix time
            return Times(values, "dates")
    if hours:
        units["minute"] = _read_dates(source, hours[0], lines).values
    name, values = next(iter((units or counts).items()))
    if len(units) < 2 and name not in UNITS[1:]:
        return Times(values, "count")
    ranks = np.unique(np.stack(list(units.values()), 1), axis=0, return_inverse=True)[1].ravel()
    comes_round = name in ("hour", "minute") or values.max() in _CYCLES.get(name, ())
    return Times(ranks.astype(float), "cycle" if comes_round else "order")


def _are_counts(cells: list[str], date_format: str | None) -> bool:
    """20240131 and 202401 are dates."""
    are_dates = (len(cell) in (6, 8) and cell[:2] in ("19", "20") and is_date(cell) for cell in cells)
    fit_the_format = (date_format and _strptime(cell, date_format) for cell in cells)
    return all(map(_NUMBER.fullmatch, cells)) and not all(are_dates) and not all(fit_the_format)


def _read_dates(source: Source, cells: list[str], lines: Array) -> Times:
    date_format = None if _TIME.match(cells[0]) else source.settings.get("date_format")
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    distinct, rows = list(places), np.array([places[cell] for cell in cells])
    dates = [_parse(cell, date_format) for cell in distinct]
    if not date_format and any(map(_YEAR_LAST.match, distinct)):
        dates = _day_or_month_first(source, distinct, dates)
    if None in dates:
        row = np.array([date is None for date in dates])[rows].argmax()
        advice = f"in the data.date_format {date_format}" if date_format else "that is known. Set data.date_format"
        raise source.error(f"'{cells[row][:40]}' is not a date {advice}, or mend the row.", int(lines[row]))
    read = list(filter(None, dates))
    if any(date.year == _NO_YEAR for date in read):
        return Times(_seconds(read)[rows], "order")
    offsets = np.array([(date.utcoffset() or timedelta()).total_seconds() for date in read])
    return Times(_seconds(read)[rows], "dates", offsets[rows] if read[0].tzinfo else None)


def _day_or_month_first(source: Source, cells: list[str], month_first: list[datetime | None]) -> list[datetime | None]:
    """The reading that makes dates of more cells; or else the only one that keeps a regular step."""
    day_first = [_parse(cell, day_first=True) for cell in cells]
    readings = sorted([month_first, day_first], key=lambda dates: dates.count(None))
    if month_first == day_first or None in readings[1]:
        readings = readings[:1]
    else:
        readings = [dates for dates in readings if find_clock([np.unique(_seconds(dates))], True)]
    has_short_year = not re.search(r"\d{4}", cells[0])
    # Dates such as 24-01-31 rise as texts, and not as they were read.
    is_year_first = cells == sorted(cells) and all((np.diff(_seconds(dates)) < 0).any() for dates in readings)
    if len(readings) != 1 or (is_year_first and has_short_year):
        raise source.error(
            f"dates such as '{cells[-1]}' do not show which number is the day. Say so, as in "
            "--set data.date_format=%d/%m/%Y or --set data.date_format=%m/%d/%Y."
        )
    order = ["%d", "%m"] if readings[0] is day_first else ["%m", "%d"]
    codes = iter([*order, "%y" if has_short_year else "%Y", "%H", "%M", "%S"])
    source.guessed("date_format", re.sub(r"\d+", lambda number: next(codes, number[0]), cells[0]))
    return readings[0]


def _seconds(dates: Iterable[datetime | None]) -> Array:
    return np.array([(date.replace(tzinfo=None) - EPOCH).total_seconds() for date in dates if date])


def _strptime(cell: str, date_format: str) -> datetime | None:
    if "%y" in date_format:  # it takes two digits
        cell = re.sub(r"\b\d\b", r"0\g<0>", cell)
    elif not re.search("%[YGcx]", date_format):
        cell, date_format = f"{_NO_YEAR:04} {cell}", f"%Y {date_format}"
    with suppress(ValueError, re.error):
        return datetime.strptime(cell, date_format)
    return None


@lru_cache(maxsize=1 << 16)
def _parse(cell: str, date_format: str | None = None, day_first: bool = False) -> datetime | None:
    """ISO dates leave no doubt, so they are read whatever the format. Typed dates come as those."""
    if date_format and (date := _strptime(cell, date_format)):
        return date
    if match := _COMPACT.fullmatch(cell):
        cell = f"{match[1]}-{match[2] or match[3]:0>2}-01"
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    if date_format:
        return None
    cell = re.sub(r"Q([1-4])", lambda q: f" {('Jan', 'Apr', 'Jul', 'Oct')[int(q[1]) - 1]} ", cell)
    with suppress(ValueError, ArithmeticError), warnings.catch_warnings(action="ignore"):  # of unknown time zones
        numbers = _YEAR_LAST.match(cell)
        plain = cell.translate(_CHINESE).rstrip("- ")
        date = parser.parse(plain, default=datetime(_NO_YEAR, 1, 1), dayfirst=bool(numbers) and day_first)
        # dateutil swaps the two where the order that it is told gives no date.
        return None if numbers and int(numbers[1]) != (date.day if day_first else date.month) else date
    return None
