"""A table of numbers in time order: one series or, with a column of ids, many."""

import copy
import re
from collections.abc import Sequence

import numpy as np

from seqfw.data import Array, Example, Numbers, Source
from seqfw.plugin import suggest
from seqfw_plugins.forecast.series.dates import PLAIN_COUNTS, UNITS, Columns, read_times
from seqfw_plugins.forecast.series.layout import read_columns
from seqfw_plugins.forecast.series.timetable import in_steps

_NAMES_OF_TIMES = "(.*[_ ])?date|(date|unix_?)?time|timestamp|ds|ts|period|epoch|datum|fecha|日期|时间"
_CLOCKS = re.compile("|".join([*UNITS, *PLAIN_COUNTS, _NAMES_OF_TIMES]))
_MAYBE_VALUES = ("time", "t", "ts")
_IN_ENGLISH = {"年": "year", "年份": "year", "月": "month", "日": "day"}
_IDS = {"unique_id", "series_id", "item_id", "ts_id", "series_name"}
_LIKELY_IDS = re.compile(r"(.*[_ ])?id|series|name|item|store|product|sku|symbol|ticker|group|station|sensor")
"""Such a column may hold values too, so it is an id only if it tells rows of one date apart."""
_SURVEYED = 20_000
"""The rows in which the decimal mark is looked for."""


def read_series(source: Source, field: str, wanted: Sequence[str] = ()) -> list[Example]:
    """Each has `series`, float64 [rows, columns] in time order, and those `columns`' names and `units`.

    Where the table says so, it has its `id` and a `clock` too, and `titles` names the columns of those two. The values
    are in the columns that `data.FIELD` names, or else in those that are `wanted`.
    """
    table, dates, lines, units = read_columns(source)
    chosen = _named(source, table, field) or (list(wanted) if set(wanted) <= table.keys() else [])
    clock = [name for name in table if name not in chosen and _tells_the_time(name, table[name], dates, len(table))]
    ids = _id_columns(source, table, [name for name in clock if name in dates] or clock)
    clock = [name for name in clock if name not in ids]
    chosen = chosen or _value_columns(source, table, clock, ids, int(lines[0]))
    values = _values(source, {name: table[name] for name in chosen}, lines)
    groups = _groups(source, {name: table[name] for name in ids}, lines)
    when = read_times(source, {_plain(name): table[name] for name in clock}, lines) if clock else None
    telling = [name for name in clock if name in dates] or clock
    shared = {"columns": chosen, "titles": ("/".join(ids), telling[0] if len(telling) == 1 else "date"), "units": units}
    found = in_steps(source, when, lines, values, list(map(np.array, groups.values())))
    return [example | shared | ({"id": name} if ids else {}) for name, example in zip(groups, found, strict=True)]


def _plain(name: str) -> str:
    return _IN_ENGLISH.get(name, name.casefold())


def _tells_the_time(name: str, cells: list[str], dates: list[str], width: int) -> bool:
    """Dates do, and numbers under a name that says so."""
    if name in dates:
        return not _LIKELY_IDS.fullmatch(_plain(name))
    if width == 1 or not _CLOCKS.fullmatch(_plain(name)):
        return False
    number = re.compile(r"\d+(\.\d+)?" if "date" in _plain(name) else r"-?\d+(\.0+)?")
    if not all(map(number.fullmatch, cells)):
        return False
    steps = np.diff(np.array(list(dict.fromkeys(cells)), float))
    return _plain(name) not in _MAYBE_VALUES or bool((steps > 0).all() or (steps < 0).all())


def _named(source: Source, table: Columns, field: str) -> list[str]:
    by_lower = {name.casefold(): name for name in table}
    wanted = [name.strip() for name in source.columns[field].split(",")] if field in source.columns else []
    for name in wanted:
        if name.casefold() not in by_lower:
            raise source.error(f"data.{field} names '{name}', which is not a column. {suggest(name, table)}")
    return [by_lower[name.casefold()] for name in wanted]


def _id_columns(source: Source, table: Columns, clock: list[str]) -> list[str]:
    if "id" in source.columns or "id" not in source.optional:  # then data.id is none
        return _named(source, table, "id")
    if certain := [name for name in table if _plain(name) in _IDS]:
        return certain
    dates = set(zip(*(table[name] for name in clock), strict=True))
    return [
        name
        for name, cells in table.items()
        if _LIKELY_IDS.fullmatch(_plain(name)) and len(set(cells)) < len(cells)
        if 0 < len(dates) < len(cells) or not all(map(Numbers.matches, cells[:99]))
    ]


def _value_columns(source: Source, table: Columns, clock: list[str], ids: list[str], line: int) -> list[str]:
    chosen = []
    for name, cells in table.items():
        if name in clock or name in ids or (re.search(r"(?i)(^|[_ ])id$", name) and len(set(cells)) == len(cells)):
            continue
        if any(map(Numbers.matches, cells)):
            chosen.append(name)
        elif not clock and len(set(cells)) > 1:
            raise source.error(f"the column '{name}' holds text. Name the columns of values with data.series.")
        elif any(cells):
            source.note(f"The column '{name}' holds no numbers, and is left out", line)
    if not chosen:
        raise source.error(f"no column of {', '.join(table)} holds values. Name one with data.series.")
    return chosen


def _values(source: Source, columns: Columns, lines: Array) -> Array:
    """[rows, columns] With NaN for a missing value, if the source may have gaps."""
    numbers = source.numbers(cell for cells in columns.values() for cell in cells[:_SURVEYED])
    values = np.empty((len(lines), len(columns)))
    for column, (name, cells) in enumerate(columns.items()):
        parse = copy.copy(numbers)  # the sizes in one column say nothing of another's thousands
        for row, line in enumerate(lines.tolist()):
            try:
                value = parse(cells[row])
            except ValueError as error:
                raise source.error(f"under '{name}', {error}", line) from None
            if value is None and not source.gaps:
                raise source.error(f"the cell under '{name}' has no number. Mend it, or remove the row.", line)
            if value is None:
                source.note("Empty cells are taken as missing values", line)
            values[row, column] = np.nan if value is None else value
    return values


def _groups(source: Source, ids: Columns, lines: Array) -> dict[str, list[int]]:
    """Each series' rows, by its name."""
    groups: dict[str, list[int]] = {}
    for row, parts in enumerate(zip(*ids.values(), strict=True) if ids else [()] * len(lines)):
        if not all(parts):
            raise source.error(f"the row has no {list(ids)[parts.index('')]}. Name its series.", int(lines[row]))
        groups.setdefault("/".join(parts), []).append(row)
    by_lower: dict[str, str] = {}
    for name, rows in groups.items():
        if (other := by_lower.setdefault(name.casefold(), name)) != name:
            source.note(f"The ids '{other}' and '{name}' differ only in case, and are two series", int(lines[rows[0]]))
    return groups
