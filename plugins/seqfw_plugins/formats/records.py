"""Records: JSON values, one a line or in a list; or the rows of a Parquet file."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Source, parquet_rows

Record = dict[str, Any]

# Python writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word), strict=False)
_COMMA = re.compile(r"\s*(,?)\s*")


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


def looks_like_json(source: Source) -> bool:
    start = "".join("".join(line[:200] for line in source.sample()[:3]).split())
    return start.removeprefix("[").startswith('{"')


def read_values(source: Source, as_stored: bool = False) -> Iterator[tuple[Any, Any]]:
    """Parquet's rows, JSON's values, or the items of its list, each with its row or line."""
    if source.suffix() == ".parquet":
        yield from enumerate(parquet_rows(source, as_stored), 1)
        return
    listed = (dict, str) if source.suffix() == ".json" else dict  # other lists on one line are single values
    for line, text in json_texts(source):
        value = parse_json(source, text, line)
        if isinstance(value, list) and ("\n" in text or not value or isinstance(value[0], listed)):
            yield from list_items(text, text.index("["), line)
        else:
            yield line, value


def json_texts(source: Source) -> Iterator[tuple[int, str]]:
    """Each line that is not blank; or all the file, if its first line leaves a value open."""
    lines = source.numbered()
    for count, (number, line) in enumerate(item for item in lines if item[1].strip()):
        is_open = count == 0 and line.lstrip()[0] in "[{" and line.rstrip()[-1] not in "]}"
        yield number, "\n".join([line, *(rest for _, rest in lines)]) if is_open else line


def list_items(text: str, start: int, line: int = 1) -> Iterator[tuple[int | str, Any]]:
    """Of the valid list that opens at `start`. An item that shares its line with the last has its column too."""
    end, last, line_start = start + 1, 0, text.rfind("\n", 0, start)
    while (gap := _COMMA.match(text, end)) and text[gap.end()] != "]":
        breaks = text.count("\n", last, gap.end())
        line, line_start = line + breaks, max(line_start, text.rfind("\n", last, gap.end()))
        item, end = _DECODER.raw_decode(text, last := gap.end())
        yield line if breaks or not gap[1] else f"line {line}, column {last - line_start}", item


def parse_json(source: Source, text: str, line: int = 1) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause, line = f"{error.msg}: column {error.colno}", line + error.lineno - 1
    except (ValueError, RecursionError):
        cause = "it is nested too deeply, or a number is too long"
    raise source.error(f"this is not valid JSON ({cause}). Write one whole value on each line.", line)


def read_records(source: Source) -> Iterator[tuple[Any, Record]]:
    for line, value in read_values(source):
        if not isinstance(value, dict):
            raise source.error('this is not a JSON object. Write each example as {"key": …}.', line)
        yield line, value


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
