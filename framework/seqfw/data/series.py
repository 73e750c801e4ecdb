"""A table of numbers in time order."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqfw.data.dates import CYCLES, YEARS, is_date, time_order, to_times
from seqfw.data.source import Example, Source
from seqfw.data.tables import Row, Table, open_table
from seqfw.errors import SeqfwError, suggest

_NUMBER = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.format(group=",", point="."))
_WITH_COMMA = re.compile(_NUMBER.format(group=".", point=","))
_MISSING = re.compile(r"NA|N/A|n/a|[Nn]a[Nn]|null|NULL|None|-?inf|[-?]+|#[A-Z/0]+[!?]?")
_UNIT = re.compile(r"[-%]?|°\w|\(.*\)|\[.*\]|（.*）")
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2019．", "-  '.")
_CLOCKS = {*YEARS, *CYCLES, "date", "time", "datetime", "timestamp", "index", "step", "t", "日期", "时间"}


def read_series(source: Source) -> Example:
    """`series`, float64 [rows, columns] in time order, and the names of those `columns`."""
    table = open_table(source)
    header, kinds, rows = _layout(source, table)
    lines = [number for number, _ in rows]
    columns = [[cells[i] if i < len(cells) else "" for _, cells in rows] for i in range(len(header))]
    names = [name or f"column {i + 1}" for i, name in enumerate(header)]
    clock = _clock_columns(header, kinds, columns)
    chosen = _value_columns(source, names, columns, clock, lines[0])
    values = _numbers(source, table.delimiter, {i: columns[i] for i in chosen}, names, lines)
    if times := [(header[i].casefold(), columns[i]) for i in clock if i not in chosen]:
        values = values[time_order(source, to_times(source, times, lines), lines)]
    elif len(header) == 1 and lines[-1] - lines[0] >= len(lines):
        for line in sorted(set(range(lines[0], lines[-1])).difference(lines)):
            source.note("Empty lines are skipped, although they may be missing values", line)
    return {"series": values, "columns": [names[i] for i in chosen]}


def in_column_order(table: Example, wanted: Sequence[str], place: str) -> NDArray[Any]:
    """The values of what `read_series` gave, in the columns that a model wants."""
    series: NDArray[Any] = table["series"]
    columns = list(table["columns"])
    if set(wanted) <= set(columns):
        return series[:, [columns.index(name) for name in wanted]]
    if len(wanted) == len(columns) == 1:
        return series
    raise SeqfwError(f"{place} has the columns {', '.join(columns)}, but the model needs {', '.join(wanted)}.")


def _is_number(cell: str) -> bool:
    cell = cell.translate(_TYPOGRAPHY)
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def _kind(cell: str) -> str:
    return "number" if _is_number(cell) or _MISSING.fullmatch(cell) else "date" if is_date(cell) else "text"


def _layout(source: Source, table: Table) -> tuple[list[str], tuple[str, ...], list[Row]]:
    """The header (blank names if there is none), each column's kind, and the rows below."""
    rows = list(table.rows())
    shapes = [tuple(map(_kind, cells)) for _, cells in rows[:100]]
    counts = Counter(shape for shape in shapes if "number" in shape)
    if not counts:
        raise source.error("there are no rows of numbers. A series is a table with a row for each time.")
    kinds = max(counts, key=lambda shape: (counts[shape], len(shape)))
    # A row with a date where the dates are, or else a number where the numbers are, is data, however faulty.
    mark = "date" if "date" in kinds else "number"
    start = shapes.index(kinds)
    while start and (mark, mark) in zip(shapes[start - 1], kinds, strict=False):
        start -= 1
    header = rows[start - 1][1] if start else []
    above = rows[start - 2][1] if start > 1 else []
    if len(above) == len(kinds) > 1 and all(above) and any(map(_UNIT.fullmatch, header)):
        source.note("A row of units under the header is left out", rows[start - 1][0])
        header = above
    rows = rows[start:]
    if table.delimiter == "," and len(header) < 2 and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(c)) for _, c in rows):
        if not header:
            raise source.error("this may be one column with decimal commas, or two columns. Add a header.")
        return header, ("number",), [(number, [",".join(cells)]) for number, cells in rows]
    if len(header) == 1 and len(kinds) > 1:  # A title.
        header = []
    width = len(header) or len(kinds)
    for number, cells in rows:
        if len(cells) > width:
            raise source.error(
                f"the row has {len(cells)} cells, not {width}. Quote a number that holds a comma.", number
            )
    if header[:1] == [""] and kinds[0] == "number":
        header = ["index", *header[1:]]
    return header or [""] * width, (*kinds, *["text"] * width)[:width], rows


def _clock_columns(header: list[str], kinds: tuple[str, ...], columns: list[list[str]]) -> list[int]:
    """The columns that say when: dates, year beside month, or a named count that only rises or falls."""
    names = [name.casefold() for name in header]
    counts = [i for i, name in enumerate(names) if name in _CLOCKS and all(map(str.isdecimal, columns[i]))]
    counts = [i for i in counts if len(names) > 1 and (names[i] not in ("time", "t") or _one_way(columns[i]))]
    dates = [i for i, kind in enumerate(kinds) if kind == "date"]
    return dates + counts


def _one_way(cells: list[str]) -> bool:
    steps = np.diff([float(cell) for cell in cells])
    return bool((steps > 0).all() or (steps < 0).all())


def _value_columns(
    source: Source, names: list[str], columns: list[list[str]], clock: list[int], line: int
) -> list[int]:
    if named := [columns for field, columns in source.columns.items() if source.kinds([field]) == ("series",)]:
        index = {name.casefold(): i for i, name in enumerate(names)}
        wanted = [name.strip() for name in named[0].split(",")]
        for name in wanted:
            if name.casefold() not in index:
                raise source.error(f"data.series names '{name}', which is not a column. {suggest(name, names)}")
        return [index[name.casefold()] for name in wanted]
    chosen = []
    for i, cells in enumerate(columns):
        if i not in clock and any(map(_is_number, cells)):
            chosen.append(i)
        elif not clock and len(set(cells)) > 1:
            raise source.error(f"the column '{names[i]}' holds text. Name the columns of values with data.series.")
        elif i not in clock and any(cells):
            source.note(f"The column '{names[i]}' holds no numbers, and is left out", line)
    if not chosen:
        raise source.error(f"no column of {', '.join(names)} holds values. Name one with data.series.")
    return chosen


def _numbers(
    source: Source, delimiter: str, columns: dict[int, list[str]], names: list[str], lines: Sequence[int]
) -> NDArray[np.float64]:
    columns = {i: [cell.translate(_TYPOGRAPHY) for cell in cells] for i, cells in columns.items()}
    comma = _has_decimal_comma(source, delimiter, list(columns.values()), lines)
    pattern = _WITH_COMMA if comma else _WITH_POINT
    plain = str.maketrans(",", ".", ". '") if comma else str.maketrans("", "", ", '")
    values = np.array(
        [[float(c.translate(plain)) if pattern.fullmatch(c) else np.nan for c in cells] for cells in columns.values()]
    ).T
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        index = list(columns)[column]
        cell = columns[index][row]
        fault = f"holds '{cell[:40]}', not a number like the others" if cell else "is empty"
        raise source.error(
            f"the cell under '{names[index]}' {fault}. Mend it, or choose other columns with data.series.",
            lines[row],
        )
    return values


def _has_decimal_comma(source: Source, delimiter: str, columns: list[list[str]], lines: Sequence[int]) -> bool:
    commas = [(cell, line) for cells in columns for cell, line in zip(cells, lines, strict=True) if "," in cell]
    if not (commas := [(cell, line) for cell, line in commas if _is_number(cell)]):
        return False
    votes = sum(bool(_WITH_COMMA.fullmatch(c)) - bool(_WITH_POINT.fullmatch(c)) for cells in columns for c in cells)
    if votes == 0 and delimiter != ";":
        cell, line = commas[0]
        raise source.error(
            f"the comma in '{cell}' may mark decimals or thousands. Use a decimal point and no grouping.",
            line,
        )
    return votes >= 0
