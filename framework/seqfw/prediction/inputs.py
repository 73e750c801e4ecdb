"""Streams the inputs that a file holds for a model, each with its place for messages."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from seqfw.data.parquet import parquet_rows
from seqfw.data.source import Source
from seqfw.data.tables import _verb
from seqfw.prediction.description import Description
from seqfw.prediction.series import read_series_inputs, series_source

log = logging.getLogger(__name__)

Inputs = Iterator[tuple[Any, str]]

_TRAINING_FORMATS = (".conll", ".conllu", ".iob", ".bio", ".bmes", ".po", ".tmx", ".ann")
_LABELLED_LINE = re.compile(r"__label__|-DOCSTART-|(\S{1,50}[ \t]){1,3}(O|[BIS]-[A-Z]{2,})$")
"""The first line of fastText's format, or of CoNLL's."""


class Record(NamedTuple):
    item: Any
    """What the model is given."""
    place: str
    cells: Mapping[str, Any]
    """All that the file has in that row."""


def read_inputs(path: Path, encoding: str, column: str | None, model: Description) -> Inputs:
    return ((record.item, record.place) for record in read_records(path, encoding, column, model))


def read_records(
    path: Path, encoding: str, column: str | None, model: Description, empty_rows: bool = False
) -> Iterator[Record]:
    """With `empty_rows`, a table's rows of empty cells count too."""
    first = model.inputs[0]
    source = series_source(path, encoding, model) if first.columns else Source([path], encoding)
    source.encoding_hint = ", or name its encoding, as in --encoding gbk (or latin-1, cp1252, utf-16)"
    is_table = column is not None or source.suffix() in (".csv", ".tsv") or source.is_workbook()
    is_json = source.suffix() in (".jsonl", ".ndjson", ".json")
    if first.columns and not is_json:
        yield from (Record(*found) for found in read_series_inputs(source, model))
    elif path.is_dir() or source.suffix() in _TRAINING_FORMATS:
        yield from _training_records(path, encoding, model)
    elif source.suffix() == ".parquet":
        for number, row in enumerate(parquet_rows(source, as_stored=True), 1):
            columns = _columns(source, list(row), column, model)
            item = {name: "" if row[key] is None else row[key] for name, key in columns.items()}
            yield Record(item, f"{source}, row {number}", row)
    elif is_json or (len(model.inputs) > 1 and not is_table):
        for number, (value, place) in enumerate(_json_values(source)):
            if number == 0 and is_json and not column and _is_nested_example(value, model):
                yield from _training_records(path, encoding, model)
                return
            if isinstance(value, dict):
                columns = model.find_columns(list(value), column)
                item = {name: "" if value[key] is None else value[key] for name, key in columns.items()}
                yield Record(value | item, place, value)
            else:
                yield Record(value, place, {first.name: value})
    elif is_table:
        yield from _rows(source, column, model, empty_rows)
    else:
        for number, line in enumerate(source.lines(), 1):
            if number == 1 and _LABELLED_LINE.match(line):
                log.warning(
                    f"{source} begins like a file of training examples, and each line is read as a text, with its "
                    "labels. Remove them, or score the file with `seqfw evaluate`."
                )
            yield Record(line, f"{source}, line {number}", {first.name: line})


def _is_nested_example(value: Any, model: Description) -> bool:
    """Whether the texts lie deeper, as in a labelling tool's export or in chat messages."""
    if model.inputs[0].columns or not isinstance(value, dict | list):
        return False
    if isinstance(value, dict):
        columns = model.find_columns(list(value))
        if len(columns) == len(model.inputs) and not any(
            isinstance(value[key], dict | list) for key in columns.values()
        ):
            return False
    return any(isinstance(part, dict | list) for part in (value.values() if isinstance(value, dict) else value))


def _training_records(path: Path, encoding: str, model: Description) -> Iterator[Record]:
    from seqfw.tasks.examples import inputs_of_examples  # answering plain texts needs no plugin

    for number, (item, cells) in enumerate(inputs_of_examples(path, encoding, model), 1):
        yield Record(item, f"{path}, example {number}", cells)


def _json_values(source: Source) -> Inputs:
    """One on each line, or the objects of the one list that the file holds."""
    lines = ((number, line) for number, line in enumerate(source.lines(), 1) if line.strip())
    for number, line in lines:
        is_list = "".join(line[:200].split()) == "[" or "".join(line[:200].split()).startswith("[{")
        try:
            value = json.loads("\n".join(chain([line], (rest for _, rest in lines))) if is_list else line)
        except (ValueError, RecursionError) as error:
            raise source.error(f"this is not JSON with one value a line: {error}.", number) from None
        if is_list:
            yield from ((item, f"{source}, item {index}") for index, item in enumerate(value, 1))
        else:
            yield value, f"{source}, line {number}"


def _rows(source: Source, column: str | None, model: Description, empty_rows: bool) -> Iterator[Record]:
    named = model.spec.get("data", {})
    fields = [*model.fields, *(item.name for item in model.inputs)]
    table = _verb("open_table")(source, [*(named.get(name, name) for name in fields), *filter(None, [column])])
    top, header = table.sample[table.top]
    columns = _columns(source, header, column, model)
    names = [name if header.index(name) == place else f"{name}.{place}" for place, name in enumerate(header)]
    for number, cells in (table.whole_rows or table.rows)():
        is_filled = any(cell.strip() for cell in cells)
        if number > top and (is_filled or (empty_rows and (cells != [""] or len(header) == 1))):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise source.error("the row has more cells than the header. Put quotes around its text.", number)
            row = dict(zip(names, chain(cells, [""] * len(names)), strict=False))
            yield Record({name: row[key].strip() for name, key in columns.items()}, f"{source}, line {number}", row)


def _columns(source: Source, names: list[str], column: str | None, model: Description) -> dict[str, str]:
    columns = model.find_columns(names, column)
    if missing := [item.name for item in model.inputs if item.name not in columns]:
        raise source.error(
            f"the table needs one column '{column or missing[0]}', and its first row is: {', '.join(names)[:200]}. "
            "Choose a column with --column. A file with one text a line needs another extension, such as .txt."
        )
    return columns
