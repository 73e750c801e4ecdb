"""Rows of cells, from delimited text or a workbook, and where the header stands among them."""

import csv
import io
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from seqfw import SeqfwError
from seqfw.data import Row, Source, Table, parquet_rows

_TITLE_ROWS, _SAMPLE_ROWS = 20, 1000


def open_table(source: Source, names: Collection[str] = ()) -> Table:
    wanted = {name.strip().casefold() for name in names}
    if source.suffix() == ".parquet":
        table = _parquet_table(source, wanted)
    else:
        table = _best_sheet(source, wanted) if source.is_workbook() else _best_delimiter(source, wanted)
    if not table.sample:
        raise source.error("the table is empty. Name a file that holds examples.")
    return table


def _measure(rows: Callable[[], Iterator[Row]], sample: list[Row], delimiter: str, wanted: set[str]) -> Table:
    if not sample:
        return Table(rows, sample, delimiter, 0, 0, 0)
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda size: (widths[size], size))
    first = [cells for _, cells in sample[:_TITLE_ROWS]]
    named = [len(wanted.intersection(map(str.casefold, cells))) for cells in first]
    filled = [sum(map(bool, cells)) for cells in first]
    full = next((i for i, cells in enumerate(first) if len(cells) >= width and filled[i] >= min(2, width)), 0)
    # One name alone, well below a full row, is more likely a text than a header.
    headers = [i for i, n in enumerate(named) if n >= 2 or (n == 1 and (i <= full + 1 or len(wanted) == 1))]
    top = max(headers, key=lambda i: (named[i], min(filled[i], 2)), default=full)
    width = len(first[top])
    regularity = sum(len(cells) == width for _, cells in sample[top:]) / len(sample[top:])
    return Table(rows, sample, delimiter, top, named[top], regularity if width > 1 or named[top] else 0)


def _best_delimiter(source: Source, wanted: set[str]) -> Table:
    lines = source.sample()

    def attempt(delimiter: str) -> Table:
        widths = Counter(line.count(delimiter) + 1 for line in lines if delimiter in line)
        width = max(widths, key=widths.__getitem__, default=1)

        def rows() -> Iterator[Row]:
            return _stripped(_split(source, delimiter, width))

        sample: list[Row] = []
        try:
            for row in islice(rows(), _SAMPLE_ROWS):
                sample.append(row)
        except SeqfwError:  # Bad quoting with the right delimiter is raised again when the rows are read.
            pass
        return replace(_measure(rows, sample, delimiter, wanted), whole_rows=lambda: _split(source, delimiter, width))

    # A tie goes to the first: commas are also found in texts and numbers, and tabs hardly ever.
    tables = [attempt(d) for d in "\t;,|" if d == "\t" or any(d in line for line in lines)]
    return max(tables, key=lambda table: (table.named, table.regularity))


def _split(source: Source, delimiter: str, width: int) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    lines = source.numbered()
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
            cells = next(csv.reader(feed(line), delimiter=delimiter, skipinitialspace=True, strict=True))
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
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _best_sheet(source: Source, wanted: set[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.binary() as stream:
        content = stream.read()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise source.error(f"this is not a readable workbook ({error}). Save it again, or as CSV.") from None
    tables, sizes = {}, {}
    for name, grid in grids.items():
        whole = list(enumerate(([_cell(value) for value in row] for row in grid), 1))
        if rows := list(_stripped(whole)):
            table = _measure(rows.__iter__, rows[:_SAMPLE_ROWS], "", wanted)
            tables[name], sizes[name] = replace(table, whole_rows=whole.__iter__), len(rows)
    if not tables:
        raise source.error("the workbook is empty. Name a file that holds examples.")
    best = max(tables, key=lambda name: (tables[name].named, sizes[name]))
    for name in tables:
        if name != best:
            source.note(f"Only the sheet '{best}' is read, and other sheets are left out", f"'{name}'")
    return tables[best]


def _parquet_table(source: Source, wanted: set[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, row in enumerate(parquet_rows(source), 1):
            if number == 1:
                yield 0, list(row)
            yield number, ["" if value is None else _cell(value) for value in row.values()]

    return _measure(lambda: _stripped(rows()), list(islice(_stripped(rows()), _SAMPLE_ROWS)), "", wanted)


def _cell(value: object) -> str:
    # A workbook keeps the label 1 as 1.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
