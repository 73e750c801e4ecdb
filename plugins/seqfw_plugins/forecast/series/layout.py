"""Finds the header of a table of numbers, and what kind of cell each column holds."""

import re
from collections import Counter

from seqfw.data import Source
from seqfw_plugins.forecast.series.dates import is_date
from seqfw_plugins.formats.cells import Row, Table
from seqfw_plugins.formats.numbers import MISSING, is_number

_UNIT = re.compile(r"[-%]?|°\w|\(.*\)|\[.*\]|（.*）")


def _kind(cell: str) -> str:
    return "number" if is_number(cell) or MISSING.fullmatch(cell) else "date" if is_date(cell) else "text"


def find_layout(source: Source, table: Table) -> tuple[list[str], tuple[str, ...], list[Row]]:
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
    elif start > 2 and len(header) == 1 and above[:1] == ["Ticker"]:  # as yfinance writes
        fields, several = rows[start - 3][1][1:], len(set(above[1:])) > 1
        header = [
            *header,
            *(f"{field} {name}" if several else field for field, name in zip(fields, above[1:], strict=False)),
        ]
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
