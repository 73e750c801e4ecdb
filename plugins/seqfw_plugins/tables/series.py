"""A table of numbers in time order: one series or, with a column of ids, many."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqfw.data import Array, Example, Source
from seqfw.plugin import suggest
from seqfw_plugins.tables.cells import open_table
from seqfw_plugins.tables.clock import Clock, find_clock
from seqfw_plugins.tables.dates import CYCLES, YEARS, to_times, unwound
from seqfw_plugins.tables.layout import find_layout
from seqfw_plugins.tables.numbers import is_number, read_numbers

_CLOCKS = {*YEARS, *CYCLES, "date", "time", "datetime", "timestamp", "index", "step", "t", "日期", "时间"}
_CLOCKS |= {"ds", "time_idx", "period"}
_IDS = {"unique_id", "series_id", "item_id", "ts_id", "series_name"}
_LIKELY_IDS = re.compile(r"(.*[_ ])?id|series|name|item|store|product|sku|symbol|ticker|group|station|sensor")
"""Such a column may hold values too, so it is an id only if it tells rows of one date apart."""
_ZONED = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d:?\d\d)$")


@dataclass(frozen=True)
class _Sheet:
    names: list[str]
    columns: list[list[str]]
    lines: list[int]


def read(source: Source) -> list[Example]:
    table = open_table(source)
    header, kinds, rows = find_layout(source, table)
    columns = [[cells[i] if i < len(cells) else "" for _, cells in rows] for i in range(len(header))]
    sheet = _Sheet([name or f"column {i + 1}" for i, name in enumerate(header)], columns, [line for line, _ in rows])
    clock = _clock_columns(sheet, kinds)
    ids = _id_columns(source, sheet, clock)
    clock = [i for i in clock if i not in ids]
    chosen = _value_columns(source, sheet, clock, ids)
    clock = [i for i in clock if i not in chosen]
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
    for name, (order, places, own) in zip(
        groups, _timetables(source, sheet, clock, list(groups.values())), strict=True
    ):
        series = np.full((places[-1] + 1, len(chosen)), np.nan)
        series[places] = values[order]
        example = {"series": series, "columns": list(named), "titles": titles}
        examples.append(example | ({"id": name} if ids else {}) | ({"clock": own} if own else {}))
    return examples


def _timetables(
    source: Source, sheet: _Sheet, columns: list[int], groups: list[list[int]]
) -> list[tuple[Array, Array, Clock | None]]:
    """For each series: the file's rows in time order, the place of each among its steps, and its clock."""
    lines = np.array(sheet.lines)
    if not columns:
        return [(np.array(rows), _places_by_line(source, lines[rows], len(groups)), None) for rows in groups]
    times, kind = to_times(source, [(sheet.names[i].casefold(), sheet.columns[i]) for i in columns], sheet.lines)
    if kind == "cycle":
        for rows in groups:
            times[rows] = unwound(times[rows])
    orders = [np.array(rows)[_time_order(source, times[rows], lines[rows])] for rows in groups]
    every = np.concatenate(orders)
    follows = np.concatenate([np.arange(len(order)) > 0 for order in orders])[1:]
    is_timed = kind != "cycle" and np.diff(times[every])[follows].all()
    if not is_timed or not (found := find_clock(times[every], follows, kind == "dates")):
        if is_timed:
            source.note("The dates keep no regular step, so each row counts as one", sheet.lines[0])
        return [(order, np.arange(len(order)), None) for order in orders]
    clock, times[every] = found
    clock = clock._replace(zone="Z" * bool(_ZONED.search(sheet.columns[columns[0]][0])))
    return [(order, *_on_the_clock(source, clock, times[order], lines[order])) for order in orders]


def _on_the_clock(source: Source, clock: Clock, times: Array, lines: Array) -> tuple[Array, Clock]:
    steps = (np.diff(times) / (clock.step or 1)).round().astype(int)
    skipped = "Dates that are skipped before a row are taken as missing values"
    for line in lines[1:][steps > 1].tolist():
        source.note(skipped if source.gaps else "A date is skipped before a row, which still counts as one step", line)
    places = np.r_[0, steps.cumsum()] if source.gaps else np.arange(len(times))
    return places, clock._replace(start=float(times[-1] - places[-1] * clock.step))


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
                "in --set data.id=store,item. Otherwise keep one row for each date.",
                line,
            )
        source.note("A date is repeated, and each of its rows counts as a step", line)
    return order


def _clock_columns(sheet: _Sheet, kinds: Sequence[str]) -> list[int]:
    """The columns that say when: dates, year beside month, or a named count."""
    names, columns = [name.casefold() for name in sheet.names], sheet.columns
    counts = [i for i, name in enumerate(names) if name in _CLOCKS and all(map(str.isdecimal, columns[i]))]
    counts = [i for i in counts if len(names) > 1 and (names[i] not in ("time", "t") or _one_way(columns[i]))]
    dates = [i for i, kind in enumerate(kinds) if kind == "date" and not _LIKELY_IDS.fullmatch(names[i])]
    return dates + counts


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
