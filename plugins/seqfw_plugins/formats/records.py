"""Records: JSON objects, one a line or in a list; or the rows of a Parquet file."""

import json
import re
from collections.abc import Iterator
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Source, parquet_rows

Record = dict[str, Any]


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


def first_record(source: Source) -> Record:
    """To recognise a layout by. It is empty where the file holds no records."""
    try:
        has_records = source.suffix() == ".parquet" or looks_like_json(source)
        return next(read_records(source))[1] if has_records else {}
    except (SeqfwError, StopIteration):
        return {}


def as_text(source: Source, value: object, field: str, line: int | str) -> str:
    """A JSON value as the string that a table's cell would hold."""
    if isinstance(value, list) and len(value) <= 1:  # doccano writes a label as a list.
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise source.error(f"the {field} holds several values, and one is needed. Keep one.", line)
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise source.error(f"the {field} holds half of a \\ud… escape pair. Remove it.", line) from None
        return value
    if value is None:
        return ""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_offset(value: object) -> int | None:
    """A character offset, which a spreadsheet or pandas may have written as "12" or 12.0."""
    return int(found[1]) if (found := re.fullmatch(r"\s*(-?\d{1,18})(\.0*)?\s*", str(value))) else None


def json_values(source: Source) -> Iterator[tuple[Any, Any]]:
    """Each line's value, or the whole file's, with its line."""
    lines = ((number, line) for number, line in source.numbered() if line.strip())
    for count, (number, line) in enumerate(lines):
        if count == 0 and line.rstrip()[-1] not in "}]":  # The value goes on over several lines.
            yield number, _parse(source, "\n".join(line for _, line in source.numbered()), 1)
            return
        yield number, _parse(source, line, number)


_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)  # Python writes a missing value as NaN.


def _parse(source: Source, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause, line = f"{error.msg}: column {error.colno}", line + error.lineno - 1
    except (ValueError, RecursionError):
        cause = "it is nested too deeply, or a number is too long"
    raise source.error(f"this is not valid JSON ({cause}). Write one whole object on each line.", line)
