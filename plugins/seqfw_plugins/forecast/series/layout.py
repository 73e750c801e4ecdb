"""Finds the header of a table of numbers, and what kind of cell each column holds."""

import re
from collections import Counter

import numpy as np

from seqfw.data import Array, Numbers, Source
from seqfw_plugins.forecast.series.dates import Columns, is_date
from seqfw_plugins.formats.cells import Row, open_table

_UNIT = re.compile(r"[-%]?|°\w|\(.*\)|\[.*\]|（.*）")
_SIGN = re.compile("[$€£¥₹₩￥%]")


def read_columns(source: Source) -> tuple[Columns, list[str], Array, dict[str, str]]:
    """The cells by column; the names of the columns of dates; each row's line; and the units that the table shows."""
    table = open_table(source)
    rows, date_format = list(table.rows()), source.settings.get("date_format")

    def kind(cell: str) -> str:
        if cell and (Numbers.matches(cell) or Numbers.is_missing(cell)):
            return "number"
        return "date" if is_date(cell, date_format) else "text"

    shapes = [tuple(map(kind, cells)) for _, cells in rows[:100]]
    counts = Counter(shape for shape in shapes if "number" in shape)
    if not counts:
        raise source.error("there are no rows of numbers. A series is a table with a row for each time.")
    kinds = max(counts, key=lambda shape: (counts[shape], len(shape)))
    # A row with a date where the dates are, or else a number where the numbers are, is data, however faulty.
    mark = "date" if "date" in kinds else "number"
    start = shapes.index(kinds)
    while start and (mark, mark) in zip(shapes[start - 1], kinds, strict=False):
        start -= 1
    if table.header is not None:
        start = max(start, 1) if table.header else 0
    (header, stated), rows = _header(source, rows[:start], len(kinds)), rows[start:]
    if not rows:
        raise source.error("there are no rows under the header.")
    if table.delimiter == "," and len(header) < 2 and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(c)) for _, c in rows):
        if not header and table.header is None:
            raise source.error("this may be one column with decimal commas, or two. Add a header, or set data.header.")
        if header:
            kinds, rows = ("number",), [(line, [",".join(cells)]) for line, cells in rows]
    if len(header) == 1 and len(kinds) > 1:  # a title
        header = []
    if header[:1] == [""] and kinds[0] == "number":
        header = ["index", *header[1:]]
    unnamed = "" if table.header is False else "column "
    names = [name or f"{unnamed}{i + 1}" for i, name in enumerate(header or [""] * len(kinds))]
    names = [name if names.index(name) == i else f"{name}.{i}" for i, name in enumerate(names)]
    for line, cells in rows:
        if len(cells) > len(names):
            raise source.error(f"the row has {len(cells)} cells, not {len(names)}. Quote a number with a comma.", line)
    columns = {name: [cells[i] if i < len(cells) else "" for _, cells in rows] for i, name in enumerate(names)}
    dates = [name for name, found in zip(names, kinds, strict=False) if found == "date"]
    units = {name: sign[0] for name, cells in columns.items() if (sign := _SIGN.search("".join(cells[:100])))}
    units |= {name: bare for name, unit in zip(names, stated, strict=False) if (bare := unit.strip("-()[]（）"))}
    return columns, dates, np.array([line for line, _ in rows]), units


def _header(source: Source, above: list[Row], width: int) -> tuple[list[str], list[str]]:
    """The columns' names, from the rows above the numbers; and their units, if those have a row."""
    fields, before, header = [[], [], [], *(cells for _, cells in above)][-3:]
    if len(before) == width > 1 and all(before) and any(map(_UNIT.fullmatch, header)):
        source.note("A row of units under the header is left out", above[-1][0])
        return before, header
    if len(header) == 1 and before[:1] == ["Ticker"]:  # as yfinance writes
        if len(set(before[1:])) == 1:
            return header + fields[1:], []
        return header + [f"{field} {name}" for field, name in zip(fields[1:], before[1:], strict=False)], []
    return header, []
