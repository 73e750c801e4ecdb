"""Rows of cells, from delimited text or a workbook, and where the header stands among them."""

import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Source, parquet_rows
from seqfw.plugin import suggest

Row = tuple[int, list[str]]
"""The number that an editor or a spreadsheet shows for it, and its cells."""
Rows = Callable[[], Iterator[Row]]

_TITLE_ROWS, _SAMPLE_ROWS = 20, 1000
_QUOTED = re.compile(r'(?<![^\t])"[^"]*+(?:""[^"]*+)*+"(?![^\t])')
"""A whole cell of TSV in quotes, whose tabs divide nothing."""


class Typed(str):
    """The text of a cell that came as a number, a truth value or a date. Parsers take its `value`."""

    value: Any

    def strip(self, chars: str | None = None, /) -> str:
        return self if chars is None else super().strip(chars)


def as_cell(value: object) -> str:
    """A value has one spelling, whichever format held it."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, float) and value.is_integer():  # a workbook keeps the label 1 as 1.0
        value = int(value)
    cell = Typed(str(value).lower() if isinstance(value, bool) else value)
    cell.value = value
    return cell


@dataclass(frozen=True)
class Table:
    whole_rows: Rows
    """Streams every row with its cells as they were written, titles, header and empty rows included."""
    sample: list[Row]
    """The first of `rows`."""
    delimiter: str
    """Empty for a format that is not text."""
    header: bool | None
    """Whether it has one, where `data.header` or the format says."""
    top: int = 0
    """The index of the row below any titles: the header, if there is one."""
    named: int = 0
    """How many of the wanted names that row holds."""
    regularity: float = 0
    """The share of the sample, from there on, that is as wide as that row."""

    @property
    def width(self) -> int:
        return max(len(cells) for _, cells in self.sample[self.top :])

    @property
    def names(self) -> list[str]:
        """The row at the top or, if that is known to be no header, the columns' numbers."""
        return list(map(str, range(1, self.width + 1))) if self.header is False else self.sample[self.top][1]

    def rows(self) -> Iterator[Row]:
        """Streams the rows that are not empty, each with its stripped cells up to the last that is filled."""
        return _stripped(self.whole_rows())


def open_table(source: Source, names: Collection[str] = ()) -> Table:
    """Finds the delimiter or the sheet, and the header's place. `names` are columns that it may hold, in any case."""
    wanted = {name.strip().casefold() for name in names}
    if source.suffix() == ".parquet":
        table = _of_records(lambda: parquet_rows(source), wanted)
    elif source.suffix() == ".rows":  # they were given in memory
        table = _of_records(lambda: map(json.loads, source.lines()), wanted)
    else:
        table = _best_sheet(source, wanted) if source.is_workbook() else _best_delimiter(source, wanted)
    if not table.sample:
        raise source.error("the table is empty. Name a file that holds examples.")
    return table


def _measure(rows: Rows, delimiter: str, header: bool | None, wanted: set[str]) -> Table:
    sample: list[Row] = []
    unreadable = 0
    try:
        sample.extend(islice(_stripped(rows()), _SAMPLE_ROWS))
    except SeqfwError:  # Bad quoting with the right delimiter is raised again when the rows are read.
        unreadable = 1
    if not sample:
        return Table(rows, sample, delimiter, header)
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda size: (widths[size], size))
    first = [cells for _, cells in sample[: 1 if header is False else _TITLE_ROWS]]
    named = [0 if header is False else len(wanted.intersection(map(str.casefold, cells))) for cells in first]
    filled = [sum(map(bool, cells)) for cells in first]
    full = next((i for i, cells in enumerate(first) if len(cells) >= width and filled[i] >= min(2, width)), 0)
    # One name alone, well below a full row, is more likely a text than a header.
    headers = [i for i, n in enumerate(named) if n >= 2 or (n == 1 and (i <= full + 1 or len(wanted) == 1))]
    top = max(headers, key=lambda i: (named[i], min(filled[i], 2)), default=full)
    width = len(first[top])
    regularity = sum(len(cells) == width for _, cells in sample[top:]) / (len(sample[top:]) + unreadable)
    return Table(rows, sample, delimiter, header, top, named[top], regularity if width > 1 or named[top] else 0)


def _best_delimiter(source: Source, wanted: set[str]) -> Table:
    lines = source.sample()
    # Spreadsheets on a Mac end rows with CR, and the lines inside a quoted cell with LF.
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(lines)) if "\r" in "".join(lines[:20]) else ""
    by_returns = "\r" in unquoted and "\n" not in unquoted
    lines = "\r".join(lines).split("\r") if by_returns else lines

    def numbered() -> Iterator[tuple[int, str]]:
        parts = (part for _, line in source.numbered() for part in line.split("\r"))
        return enumerate(parts, 1) if by_returns else source.numbered()

    def attempt(delimiter: str) -> Table:
        counts = (_QUOTED.sub("", line).count(delimiter) or line.count(delimiter) for line in lines)
        widths = Counter(count + 1 for count in counts if count)
        width = max(widths, key=widths.__getitem__, default=1)
        return _measure(
            lambda: _split(source, numbered(), delimiter, width), delimiter, source.settings.get("header"), wanted
        )

    # A tie goes to the first: commas are also found in texts and numbers, and tabs hardly ever.
    usual = [mark for mark in "\t;,|" if mark == "\t" or any(mark in line for line in lines)]
    tables = map(attempt, source.settings.get("delimiter") or usual)
    # One name may be the end of a text, so it cannot make up for rows that fall apart.
    best = max(tables, key=lambda table: (max(table.named, 1), table.named / 2 + table.regularity))
    source.guessed("delimiter", best.delimiter)
    return best


def _split(source: Source, lines: Iterator[tuple[int, str]], delimiter: str, width: int) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def next_line() -> tuple[int, str] | None:
        return returned.popleft() if returned else next(lines, None)

    def feed(line: str) -> Iterator[str]:
        yield line + "\n"
        closed = 0  # A row closes no more cells than it has. Past that, stray quotes would be rescanned.
        while closed <= width and (item := next_line()):
            closed += '"\t' in item[1].replace('""', "")
            taken.append(item)
            yield item[1] + "\n"

    while item := next_line():
        number, line = item
        plain = line.split(delimiter)
        if '"' not in line:
            yield number, plain
            continue
        taken.clear()
        try:
            cells = next(csv.reader(feed(line), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True))
        except csv.Error:
            if delimiter != "\t":
                raise source.error(
                    'a quoted cell is not closed properly. Close it, and write a quote inside it as "".',
                    number,
                ) from None
            cells = []
        # Most TSV files are written without quoting, so a quote must not join whole rows, or their cells.
        joins = taken[-1][1].count("\t") + 1 == width if taken else len(cells) != width
        if delimiter == "\t" and len(plain) == width > 1 and joins:
            cells = []
        if not cells:
            returned.extendleft(reversed(taken))
        yield number, cells or plain


def _stripped(rows: Iterable[Row]) -> Iterator[Row]:
    for number, raw in rows:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _best_sheet(source: Source, wanted: set[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with source.binary() as stream:
        content = stream.read()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if chosen := source.settings.get("sheet"):
            names = [name for name in book.sheet_names if name.strip().casefold() == chosen.strip().casefold()]
            if not names:
                hint = suggest(chosen, book.sheet_names)
                raise source.error(f"data.sheet names '{chosen}', which is not a sheet. {hint}")
        grids = {name: _sheet_rows(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise source.error(f"this is not a readable workbook ({error}). Save it again, or as CSV.") from None
    tables = {name: _measure(rows.__iter__, "", source.settings.get("header"), wanted) for name, rows in grids.items()}
    if not (filled := [name for name in names if tables[name].sample]):
        raise source.error("the sheets that are read are empty. Name another file, or a sheet with data.sheet.")
    best = max(filled, key=lambda name: (tables[name].named, sum(any(cells) for _, cells in grids[name])))
    for name in filled:
        if name != best:
            source.note(f"Only the sheet '{best}' is read, and other sheets are left out. See data.sheet", f"'{name}'")
    source.guessed("sheet", best)
    return tables[best]


def _sheet_rows(sheet: Any) -> list[Row]:
    """Cells that are merged downwards all get the value. A title that is merged across stays one cell."""
    grid = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return [(number, list(map(as_cell, row))) for number, row in enumerate(grid, 1)]


def _of_records(records: Callable[[], Iterator[dict[str, Any]]], wanted: set[str]) -> Table:
    keys = list(dict.fromkeys(key for record in islice(records(), _SAMPLE_ROWS) for key in record))

    def rows() -> Iterator[Row]:
        yield 0, keys
        for number, record in enumerate(records(), 1):
            yield number, [as_cell(record.get(key)) for key in keys]

    sample = list(islice(_stripped(rows()), _SAMPLE_ROWS))
    return Table(rows, sample, "", True, 0, len(wanted.intersection(map(str.casefold, keys))), 1)
