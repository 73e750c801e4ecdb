"""A table of numbers in time order: one series or, with a column of ids, many."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from seqfw.data import Example, Source
from seqfw.plugin import suggest
from seqfw_plugins.forecast.series.dates import CYCLES, YEARS, Column, plainly_written, tells_the_time
from seqfw_plugins.forecast.series.layout import find_layout
from seqfw_plugins.forecast.series.timetable import timetables
from seqfw_plugins.formats.cells import open_table
from seqfw_plugins.formats.numbers import is_number, read_numbers

_CLOCKS = {*YEARS, *CYCLES, "date", "time", "datetime", "timestamp", "index", "step", "t", "日期", "时间"}
_MORE_CLOCKS = {"ds", "time_idx", "period", "ts", "epoch", "unix_time", "unixtime"}
"""A model that takes no gaps, as one of format 1, has these as values."""
_MAYBE_VALUES = ("time", "t", "ts")
_WHOLE = re.compile(r"-?\d+(\.0+)?")
_IDS = {"unique_id", "series_id", "item_id", "ts_id", "series_name"}
_LIKELY_IDS = re.compile(r"(.*[_ ])?id|series|name|item|store|product|sku|symbol|ticker|group|station|sensor")
"""Such a column may hold values too, so it is an id only if it tells rows of one date apart."""


@dataclass(frozen=True)
class _Sheet:
    names: list[str]
    columns: list[list[str]]
    lines: list[int]

    def as_times(self, chosen: Sequence[int]) -> list[Column]:
        return [(self.names[i].casefold(), plainly_written(self.columns[i])) for i in chosen]

    def telling(self, clock: Sequence[int]) -> list[int]:
        """Those of the `clock` columns that a row's time is read from."""
        return list(compress(clock, tells_the_time(self.as_times(clock))))


def read(source: Source) -> list[Example]:
    table = open_table(source)
    header, kinds, rows = find_layout(source, table)
    columns = [[cells[i] if i < len(cells) else "" for _, cells in rows] for i in range(len(header))]
    sheet = _Sheet([name or f"column {i + 1}" for i, name in enumerate(header)], columns, [line for line, _ in rows])
    clock = _clock_columns(source, sheet, kinds)
    ids = _id_columns(source, sheet, sheet.telling(clock))
    clock = [i for i in clock if i not in ids]
    chosen = _value_columns(source, sheet, clock, ids)
    clock = sheet.telling([i for i in clock if i not in chosen])
    named = {sheet.names[i] + f".{i}" * (sheet.names.index(sheet.names[i]) != i): columns[i] for i in chosen}
    values = read_numbers(source, table.delimiter, named, sheet.lines)

    groups: dict[str, list[int]] = {}
    for row, parts in enumerate(zip(*(columns[i] for i in ids), strict=True) if ids else [()] * len(rows)):
        if not all(parts):
            raise source.error(
                f"the row has no {sheet.names[ids[parts.index('')]]}. Name its series.", sheet.lines[row]
            )
        groups.setdefault("/".join(parts), []).append(row)
    titles = "/".join(sheet.names[i] for i in ids), sheet.names[clock[0]] if len(clock) == 1 else "date"
    examples = []
    found = timetables(source, sheet.as_times(clock), sheet.lines, list(groups.values()))
    for name, (order, places, own) in zip(groups, found, strict=True):
        series = np.full((places[-1] + 1, len(chosen)), np.nan)
        series[places] = values[order]
        example = {"series": series, "columns": list(named), "titles": titles}
        examples.append(example | ({"id": name} if ids else {}) | ({"clock": own} if own else {}))
    return examples


def _clock_columns(source: Source, sheet: _Sheet, kinds: Sequence[str]) -> list[int]:
    """The columns that say when: dates, year beside month, or a named count."""

    def is_count(name: str, cells: list[str]) -> bool:
        if source.gaps:
            counts = name in _CLOCKS | _MORE_CLOCKS and all(map(_WHOLE.fullmatch, cells))
        else:
            counts = name in _CLOCKS and all(map(str.isdecimal, cells))
        return counts and len(names) > 1 and (name not in _MAYBE_VALUES or _one_way(cells))

    names = [name.casefold() for name in sheet.names]
    dates = [i for i, kind in enumerate(kinds) if kind == "date" and not _LIKELY_IDS.fullmatch(names[i])]
    return dates + [i for i, name in enumerate(names) if is_count(name, sheet.columns[i])]


def _one_way(cells: list[str]) -> bool:
    steps = np.diff([float(cell) for cell in dict.fromkeys(cells)])
    return bool((steps > 0).all() or (steps < 0).all())


def _id_columns(source: Source, sheet: _Sheet, clock: list[int]) -> list[int]:
    if "id" in source.columns:
        return _named(source, sheet, "id")
    if "id" not in source.optional and source.gaps:  # data.id is none
        return []
    names = [name.casefold() for name in sheet.names]
    if certain := [i for i, name in enumerate(names) if name in _IDS]:
        return certain
    dates = set(zip(*(sheet.columns[i] for i in clock), strict=True))
    likely = [i for i, name in enumerate(names) if _LIKELY_IDS.fullmatch(name)]
    repeating = [i for i in likely if len(set(sheet.columns[i])) < len(sheet.lines)]
    return [i for i in repeating if 0 < len(dates) < len(sheet.lines) or not all(map(is_number, sheet.columns[i][:99]))]


def _named(source: Source, sheet: _Sheet, field: str) -> list[int]:
    index = {name.casefold(): i for i, name in enumerate(sheet.names)}
    wanted = [name.strip() for name in source.columns[field].split(",")]
    for name in wanted:
        if name.casefold() not in index:
            raise source.error(f"data.{field} names '{name}', which is not a column. {suggest(name, sheet.names)}")
    return [index[name.casefold()] for name in wanted]


def _value_columns(source: Source, sheet: _Sheet, clock: list[int], ids: list[int]) -> list[int]:
    if fields := [field for field in source.columns if source.kinds([field]) == ("series",)]:
        return _named(source, sheet, fields[0])
    chosen = []
    for i, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        if i in clock or i in ids or (name.casefold() == "id" and len(set(cells)) == len(cells)):
            continue
        if any(map(is_number, cells)):
            chosen.append(i)
        elif not clock and len(set(cells)) > 1:
            raise source.error(f"the column '{name}' holds text. Name the columns of values with data.series.")
        elif any(cells):
            source.note(f"The column '{name}' holds no numbers, and is left out", sheet.lines[0])
    if not chosen:
        raise source.error(f"no column of {', '.join(sheet.names)} holds values. Name one with data.series.")
    return chosen
