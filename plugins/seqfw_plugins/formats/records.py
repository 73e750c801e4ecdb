"""Records: JSON objects, one a line or in a list; or the rows of a Parquet file."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Source, parquet_rows
from seqfw_plugins.formats.cells import as_cell, open_table

Record = dict[str, Any]

_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)  # Python writes a missing value as NaN.
_GAP = re.compile(r"(\A\s*\[|\s*,)\s*")


def looks_like_json(source: Source) -> bool:
    start = "".join("".join(line[:200] for line in source.sample()[:3]).split())
    return start.removeprefix("[").startswith('{"')


def read_records(source: Source) -> Iterator[tuple[int | str, Record]]:
    """Each object, with its line or its place in the list."""
    if source.suffix() == ".parquet":
        yield from ((f"row {number}", row) for number, row in enumerate(parquet_rows(source), 1))
        return
    for line, value in json_values(source):
        items = [(f"item {i}", v) for i, v in enumerate(value, 1)] if isinstance(value, list) else [(line, value)]
        for place, item in items:
            if not isinstance(item, dict):
                raise source.error('this is not a JSON object. Write each example as {"key": …}.', place)
            yield place, item


def table_records(source: Source, names: Collection[str]) -> Iterator[tuple[int | str, Record]]:
    """The rows of a table whose header has the `names`, with their cells as they were written."""
    table = open_table(source, names)
    top, header = table.sample[table.top]
    rows = ((line, cells) for line, cells in table.whole_rows() if line > top and any(cells))
    return ((line, dict(zip_longest(header, cells[: len(header)], fillvalue=""))) for line, cells in rows)


def sample_records(source: Source, count: int = 1000) -> list[Record]:
    """To recognise a layout by. There are none in a file of another format."""
    sample: list[Record] = []
    if source.suffix() == ".parquet" or looks_like_json(source):
        with suppress(SeqfwError):
            sample.extend(record for _, record in islice(read_records(source), count))
    return sample


def first_record(source: Source) -> Record:
    return next(iter(sample_records(source, 1)), {})


def decoded(value: Any) -> Any:
    """The object, or the list of objects, that a cell holds as JSON or as Python writes it. Or else the value."""
    if isinstance(value, str) and value.removeprefix("[").startswith(('{"', "{'")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return parse(value)
    return value


def as_text(source: Source, value: object, field: str, line: int | str) -> str:
    """A JSON value as the string that a table's cell would hold."""
    if isinstance(value, str) and value.isascii():
        return value
    if isinstance(value, dict):
        value = value.get("choices", value)  # Label Studio's
    if isinstance(value, list) and len(value) <= 1:  # doccano writes a label as a list.
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise source.error(f"the {field} holds several values, and one is needed. Keep one.", line)
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise source.error(f"the {field} holds half of a \\ud… escape pair. Remove it.", line) from None
    return as_cell(value)


def as_offset(value: object) -> int | None:
    """A character offset, which a spreadsheet or pandas may have written as "12" or 12.0."""
    if type(value) is int:
        return value
    return int(found[1]) if (found := re.fullmatch(r"\s*(-?\d{1,18})(\.0*)?\s*", str(value))) else None


def json_values(source: Source) -> Iterator[tuple[Any, Any]]:
    """Each line's value, or else the whole file's or its list's objects, with its line."""
    lines = ((number, line) for number, line in source.numbered() if line.strip())
    for count, (number, line) in enumerate(lines):
        if count == 0 and line.rstrip()[-1] not in "}]":  # The value goes on over several lines.
            text = "\n".join(line for _, line in source.numbered())
            yield from _items(source, text) if re.match(r"\s*\[\s*\{", text) else [(number, _parse(source, text, 1))]
            return
        yield number, _parse(source, line, number)


def _items(source: Source, text: str) -> Iterator[tuple[int, Any]]:
    """The objects of a list that takes many lines, each with its first."""
    line, start, end = 1, 0, 0
    with suppress(ValueError, RecursionError):
        while gap := _GAP.match(text, end):
            line, start = line + text.count("\n", start, gap.end()), gap.end()
            item, end = _DECODER.raw_decode(text, start)
            yield line, item
    if text[end:].strip() != "]":
        _parse(source, text, 1)  # which says what is wrong


def _parse(source: Source, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause, line = f"{error.msg}: column {error.colno}", line + error.lineno - 1
    except (ValueError, RecursionError):
        cause = "it is nested too deeply, or a number is too long"
    raise source.error(f"this is not valid JSON ({cause}). Write one whole object on each line.", line)
