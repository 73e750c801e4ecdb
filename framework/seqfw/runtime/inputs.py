"""Streams the inputs of `predict --file`, each with its place for messages."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from seqfw.data.fields import Field
from seqfw.data.series import in_column_order, read_series
from seqfw.data.source import Source
from seqfw.data.tables import open_table
from seqfw.tasks.description import Description

Inputs = Iterator[tuple[Any, str]]


def read_inputs(path: Path, encoding: str, column: str | None, model: Description) -> Inputs:
    trained_on, first = model.spec.get("data", {}), model.inputs[0]
    named = {first.name: trained_on[first.name]} if first.columns and first.name in trained_on else {}
    source = Source([path], encoding, named, [Field(first.name, "series" if first.columns else "text")])
    source.encoding_hint = ", or name its encoding, as in --encoding gbk (or latin-1, cp1252, utf-16)"
    is_table = column is not None or source.suffix() in (".csv", ".tsv") or source.is_workbook()
    if source.suffix() in (".jsonl", ".ndjson", ".json") or (len(model.inputs) > 1 and not is_table):
        yield from _objects(source)
    elif first.columns:
        table = read_series(source)
        source.report()
        yield in_column_order(table, first.columns, str(source)), str(source)
    elif is_table:
        names = {item.name: trained_on.get(item.name, item.name) for item in model.inputs}
        yield from _rows(source, names | ({first.name: column} if column else {}))
    else:
        for number, line in enumerate(source.lines(), 1):
            yield line, f"{source}, line {number}"


def _objects(source: Source) -> Inputs:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            try:
                yield json.loads(line), f"{source}, line {number}"
            except (ValueError, RecursionError) as error:
                raise source.error(f"this is not JSON with one value a line: {error}.", number) from None


def _rows(source: Source, columns: dict[str, str]) -> Inputs:
    """`columns` maps each input to its column's name."""
    table = open_table(source, columns.values())
    header = [name.casefold() for name in table.sample[table.top][1]]
    for name in columns.values():
        if header.count(name.casefold()) != 1:
            raise source.error(
                f"the table needs one column '{name}', and its first row is: {', '.join(header)[:200]}. "
                "Choose a column with --column. A file with one text a line needs another extension, such as .txt."
            )
    places = {field: header.index(name.casefold()) for field, name in columns.items()}
    for number, cells in islice(table.rows(), table.top + 1, None):
        if len(cells) > len(header):
            raise source.error("the row has more cells than the header. Put quotes around its text.", number)
        yield {field: cells[i] if i < len(cells) else "" for field, i in places.items()}, f"{source}, line {number}"
