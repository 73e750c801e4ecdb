"""Rows of cells, from delimited text or a workbook, and where the header stands among them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, zip_longest
from statistics import mode
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Source
from seqfw.plugin import suggest
from seqfw_plugins.formats.records import Record, as_cell, read_records

Row = tuple[int, list[str]]
"""The number that an editor or a spreadsheet shows for it, and its cells."""
Rows = Callable[[], Iterator[Row]]

MEND_ROW = "Put quotes around a text that holds the delimiter, name the extra column, or set data.delimiter."
_TITLE_ROWS, _SAMPLE_ROWS = 20, 1000
_QUOTED = re.compile(r'(?<![^\t\n])"[^"]*+(?:""[^"]*+)*+"(?![^\t\n])')
"""A whole cell of TSV in quotes, whose tabs and line ends divide nothing."""
_STRAY = re.compile(r'[^\t\r"]"[^\t\r"]')
"""A quote that no program that quotes cells would write."""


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
    """The share of the sample, from there on, that is as wide as that row, with or without its last, empty cells."""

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

    def records(self, source: Source, names: Sequence[str] = ()) -> Iterator[tuple[int, Record]]:
        """The rows below the header, with their cells as they were written. An empty line is a row of one column."""
        top, names = 0 if self.header is False else self.sample[self.top][0], names or self.names
        titles = [name if names.index(name) == index else f"{name}.{index}" for index, name in enumerate(names)]
        for line, cells in self.whole_rows():
            if line > top and (cells != [""] or len(names) == 1):
                if any(cell.strip() for cell in cells[len(names) :]):
                    raise source.error(f"the row has more cells than the header. {MEND_ROW}", line)
                yield line, dict(zip_longest(titles, cells[: len(names)], fillvalue=""))


def open_table(source: Source, names: Collection[str] = ()) -> Table:
    """Finds the delimiter or the sheet, and the header's place. `names` are columns that it may hold, in any case."""
    wanted = {name.strip().casefold() for name in names}
    if source.suffix() in (".parquet", ".rows"):  # the second were given in memory
        table = _of_records(source)
    else:
        table = _best_sheet(source, wanted) if source.is_workbook() else _best_delimiter(source, wanted)
    if not table.sample:
        next(table.rows(), None)  # bad quoting in the first row says so
        raise source.error("the table is empty. Name a file that holds examples.")
    return table


def _measure(rows: Rows, delimiter: str, header: bool | None, wanted: set[str]) -> Table:
    written: list[Row] = []
    unreadable = 0
    try:
        written.extend(islice((row for row in rows() if any(map(str.strip, row[1]))), _SAMPLE_ROWS))
    except SeqfwError:  # Bad quoting with the right delimiter is raised again when the rows are read.
        unreadable = 1
    if not (sample := list(_stripped(written))):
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
    even = [len(cells) <= width <= len(whole) for (_, cells), (_, whole) in zip(sample, written, strict=True)][top:]
    regularity = sum(even) / (len(even) + unreadable)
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
        def rows() -> Iterator[Row]:
            return _split(source, numbered(), delimiter, lines)

        return _measure(rows, delimiter, source.settings.get("header"), wanted)

    # A tie goes to the first: commas are also found in texts and numbers, and tabs hardly ever.
    usual = [mark for mark in "\t;,|" if mark == "\t" or any(mark in line for line in lines)]
    tables = map(attempt, source.settings.get("delimiter") or usual)
    best = max(tables, key=_rank)
    source.guessed("delimiter", best.delimiter)
    return best


def _rank(table: Table) -> tuple[float, ...]:
    # One name may be the end of a text, so it cannot make up for rows that fall apart.
    fit = table.named / 2 + table.regularity
    # Commas and bars are both found in cells. Of the two, the wrong one leaves the header whole, as if a title.
    return max(table.named, 1), fit, -table.top if table.delimiter in ",|" else 0


def _split(source: Source, lines: Iterator[tuple[int, str]], delimiter: str, sample: list[str]) -> Iterator[Row]:
    """Most TSV files are written without quoting, so there a quote must not join whole rows, or their cells."""
    csv.field_size_limit(2**31 - 1)
    quoting = source.settings.get("quoting")
    may_stray = delimiter == "\t" and quoting is None
    tabbed = [line for line in _QUOTED.sub("", "\n".join(sample)).split("\n") if "\t" in line] or sample
    width = 1 + mode([line.count("\t") for line in tabbed] or [0])
    has_strays = cache(lambda: any(_STRAY.search(line) for _, line in source.numbered()))
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def next_line() -> tuple[int, str] | None:
        return returned.popleft() if returned else next(lines, None)

    def feed(line: str) -> Iterator[str]:
        yield line + "\n"
        closed = 0  # A row closes no more cells than it has. Past that, stray quotes would be rescanned.
        while closed <= width and (item := next_line()):
            closed += may_stray and '"\t' in item[1].replace('""', "")
            taken.append(item)
            yield item[1] + "\n"

    while item := next_line():
        number, line = item
        plain = line.split(delimiter)
        if '"' not in line or quoting is False:
            yield number, plain
            continue
        taken.clear()
        try:
            cells = next(csv.reader(feed(line), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True))
        except csv.Error:
            if not may_stray:
                advice = 'Close it, and write a quote inside it as "". If quotes are text, set data.quoting=false.'
                raise source.error(f"a quoted cell is not closed properly. {advice}", number) from None
            cells = []
        if cells and may_stray and len(plain) == width == (taken or [item])[-1][1].count("\t") + 1 > 1:
            if len(cells) != width or (taken and has_strays()):
                cells = []
            elif taken:
                raise source.error(
                    "this may be one quoted cell of several lines, or rows with stray quotes. "
                    "Set data.quoting to true for the first, or false for the second.",
                    number,
                )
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


def _of_records(source: Source) -> Table:
    keys = list(dict.fromkeys(key for _, record in islice(read_records(source), _SAMPLE_ROWS) for key in record))

    def rows() -> Iterator[Row]:
        yield 0, keys
        for number, record in read_records(source):
            yield number, [as_cell(record.get(key)) for key in keys]

    return Table(rows, list(islice(_stripped(rows()), _SAMPLE_ROWS)), "", True)
