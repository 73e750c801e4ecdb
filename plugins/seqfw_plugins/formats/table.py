"""CSV, TSV and workbooks."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.cells import Row, Table, open_table
from seqfw_plugins.formats.columns import (
    TABLE_SUFFIXES,
    complete_examples,
    fits_cells,
    match_rows,
    unmatched,
    with_optional,
)
from seqfw_plugins.formats.indicators import indicator_columns
from seqfw_plugins.formats.schemes import has_prefix

# A first row made of these is a header, although it names none of the head's fields.
_USUAL_NAMES = re.compile(
    r"id|text|label|review|sentence|comment|content|message|sentiment|category|class|intent|input|output"
    r"|src|tgt|trg|question|answer|en|de|fr|es|zh|english|german|french|spanish|chinese|文本|标签|内容|类别",
    re.IGNORECASE,
)
_NAME = re.compile(r"[^\W\d]\w{0,23}( \w{1,12})?")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time"}


class TableReader(Reader):
    """A row for each example, in CSV, TSV or a workbook."""

    toy_files = {"toy.csv": "text,label\n好看,pos\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if not fits_cells(source, fields):
            return 0
        if source.suffix() in TABLE_SUFFIXES:
            return 2
        if source.is_binary():
            return 0
        return int(fields != ("text",) or 2 * ("text" in source.columns))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        table = open_table(source, [source.columns.get(field, field) for field in fields])
        if source.suffix() == ".tab" and any(_ORANGE_TYPES.issuperset(c) for _, c in table.sample[1:2]):
            raise source.error("this is Orange's format. Remove its lines of types and flags, 2 and 3.")
        header, *rows = (cells for _, cells in table.sample[table.top :])
        has_flags = "labels" in source.kinds(fields) and len(indicator_columns(range(len(header)), rows)) > 1
        if table.named or source.columns.keys() & fields or (has_flags and len(header) > 2):
            fields = with_optional(source, header, fields)
            values, has_header = match_rows(source, header, fields, rows), True
        else:
            columns, has_header = _unnamed_columns(source, table, fields)

            def values(cells: Sequence[Any], line: int | str) -> list[Any]:
                return [cells[i] for i in columns]

        read = ((line, values(cells, line)) for line, cells in _rows(source, table, has_header))
        yield from complete_examples(source, fields, read)


def _rows(source: Source, table: Table, has_header: bool) -> Iterator[Row]:
    """The examples' rows, all as wide as the table."""
    line, first = table.sample[table.top]
    cells = first
    # Pairs may have a third column on some rows only.
    width = len(first) if has_header or table.delimiter != "\t" or _label_column(table.sample) is not None else 3
    for line, cells in table.sample[: table.top] if has_header else []:
        if len(cells) >= width > 1 and all(cells):
            source.note("Rows above the header are left out", line)
    for line, cells in islice(table.rows(), table.top + 1 if has_header else 0, None):
        if len(cells) > width:
            raise source.error(
                f"the row has {len(cells)} cells, and the table has {width} columns. "
                "Put quotes around a text that holds the delimiter, or name the extra column.",
                line,
            )
        if has_header and cells == first:
            source.skip("Rows that repeat the header are left out", line)
        else:
            yield line, cells + [""] * (width - len(cells))
    if cells[0].casefold() in ("total", "totals", "sum", "合计", "总计"):
        source.note("The last row is read as an example. Remove it if it is a total", line)


def _unnamed_columns(source: Source, table: Table, fields: tuple[str, ...]) -> tuple[list[int], bool]:
    """The fields' columns where no name tells them, and whether the first row is a header all the same."""
    (line, first), *rest = table.sample[table.top :]
    if len(fields) > 1 and (table.regularity < 0.6 or len(first) < 2) and source.suffix() not in TABLE_SUFFIXES:
        raise source.error(
            f"this is not a table with {' and '.join(fields)} columns. Write it as CSV, TSV or JSON Lines"
            + (", or give two line-aligned files." if fields == ("source", "target") else ".")
        )
    if source.kinds(fields) == ("text", "number") and len(first) == 2:
        numeric = [i for i in (0, 1) if all(len(cells) == 2 and _NUMBER.fullmatch(cells[i]) for _, cells in rest[:50])]
        if len(numeric) == 1:
            return [1 - numeric[0], numeric[0]], not _NUMBER.fullmatch(first[numeric[0]])
    usual = all(map(_USUAL_NAMES.fullmatch, first))
    name_like = all(map(_NAME.fullmatch, first))
    label = _label_column(rest if usual else table.sample)
    if source.kinds(fields) in (("text", "label"), ("text", "labels")) and len(first) == 2 and label is not None:
        labels = [cells[label] for _, cells in rest if len(cells) == 2]
        if {tag for tag in labels if not has_prefix(tag)} == {"O"} and any(map(has_prefix, [*first, *labels])):
            raise source.error("this holds tagged tokens. Use a tagger, or add the header text and label.")
        later = (cells[label : label + 1] for _, cells in islice(table.rows(), table.top + 1, None))
        has_header = usual
        if not usual and len(set(labels)) < len(labels) and [first[label]] not in later:
            has_header = name_like
            role = "a header" if has_header else "an example"
            source.note(f"The first row is taken as {role}. No other row has the label '{first[label]}'", line)
        return [1 - label, label], has_header
    if fields == ("source", "target") and not usual:
        numbered = all(cells[0].isdecimal() or not cells[0] for _, cells in rest)
        if len(first) == 2 or (len(first) == 3 and not name_like and not (rest and numbered)):
            if name_like and 2 * sum(all(map(_NAME.fullmatch, cells)) for _, cells in rest) < len(rest):
                source.note("The first row is read as a pair. If it is a header, set data.source", line)
            return [0, 1], False
    raise unmatched(source, first, fields)


def _label_column(rows: list[Row]) -> int | None:
    """Of two columns, the one whose values repeat; or in a few rows, the one of short single words."""
    pairs = [cells for _, cells in rows if len(cells) == 2 and all(cells)]
    for label in (0, 1):
        labels, texts = [cells[label] for cells in pairs], [cells[1 - label] for cells in pairs]
        shorter = sum(map(len, texts)) / max(1, sum(map(len, labels)))
        if 2 * len(set(labels)) <= len(set(texts)) and shorter > 0.5:
            return label
        if len(pairs) < 20 and shorter >= 1.5 and not any(" " in value for value in labels):
            return label
    return None
