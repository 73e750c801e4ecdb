"""Writes the rows that `-o` asks for. They wait on disk, so that memory stays flat and each column is known in time."""

import csv
import math
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seqfw.data.parquet import require_pyarrow
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, Row
from seqfw.prediction.description import Description
from seqfw.system import files
from seqfw.system.strict_json import to_json

Rows = Callable[[], Iterator[Row]]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?%?")
_BATCH = 4096


def check_table(path: Path, inputs: files.Inputs, model: Description) -> None:
    """Refuses, before any long work, a table that cannot be written, or would replace an input or training data."""
    _writer(path)
    files.check_output(path, inputs)
    if path.is_file() and files.digest(path)[:8] in model.data_digests:
        raise SeqfwError(f"{path} holds data that the model was trained with. Give the output another name.")


def _writer(path: Path) -> Callable[[Path, Rows], None]:
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise SeqfwError(f"{path} must end in one of {', '.join(_WRITERS)}, which says how it is written.")
    if suffix == ".parquet":
        require_pyarrow()
    return _WRITERS[suffix]


def write_answers(path: Path, answered: Iterable[tuple[Mapping[str, Any], Answer]]) -> int:
    """Each row has its own cells, then its answer's. Returns their number. `path` is replaced only at the end."""
    write = _writer(path)
    own: dict[str, None] = {}
    added: dict[str, None] = {}
    count = 0
    with files.replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as spool:
        for cells, answer in answered:
            own.update(dict.fromkeys(cells))
            added.update(dict.fromkeys(answer))
            pickle.dump((cells, answer), spool)
            count += 1
        if not count:
            raise SeqfwError(f"There are no rows to answer, so {path} was not written.")
        names = {key: _unused(key, own) for key in added}

        def rows() -> Iterator[Row]:
            spool.seek(0)
            for _ in range(count):
                cells, answer = pickle.load(spool)
                yield {key: cells.get(key) for key in own} | {name: answer.get(key) for key, name in names.items()}

        write(draft, rows)
    return count


def _unused(name: str, taken: Mapping[str, None]) -> str:
    while name.casefold() in map(str.casefold, taken):
        name = f"predicted_{name}"
    return name


def _write_table(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(_cell, next(rows())))
        writer.writerows(map(_cell, row.values()) for row in rows())


def _cell(value: Any) -> Any:
    """A text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, list | dict):
        return to_json(value)
    is_formula = isinstance(value, str) and len(value) > 1 and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_workbook(path: Path, rows: Rows) -> None:
    """Text is typed as text, so that none is run as a formula."""
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True, "use_zip64": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        dates = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in dates.items()}
        for row, values in enumerate(chain([list(next(rows()))], (list(cells.values()) for cells in rows()))):
            for column, cell in enumerate(values):
                value = getattr(cell, "value", cell)  # of a workbook's own cell
                if value is None or value == "":
                    continue
                if type(value) in styles:
                    failed = sheet.write_datetime(row, column, value, styles[type(value)])
                elif isinstance(value, int | float) and abs(value) < (1e15 if isinstance(value, int) else math.inf):
                    failed = sheet.write(row, column, value)
                elif (text := to_json(value) if isinstance(value, list | dict) else str(value)).startswith("<r>"):
                    pieces = text[0], text[1], text[2:]  # whole, the library would take it for its own markup
                    failed = sheet.write_rich_string(row, column, *pieces)
                else:
                    failed = sheet.write_string(row, column, text)
                if failed:
                    raise SeqfwError(
                        f"Row {row + 1:,} does not fit a workbook, which has 1,048,576 rows, 16,384 columns and "
                        "32,767 characters in a cell. Use .csv."
                    )


def _write_lines(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(to_json(row) + "\n" for row in rows())


def _write_parquet(path: Path, rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    def batches() -> Iterator[list[Row]]:
        stream = rows()
        while batch := list(islice(stream, _BATCH)):
            yield batch

    try:
        schemas = [pyarrow.Table.from_pylist(batch).schema for batch in batches()]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for batch in batches():
                writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    except (pyarrow.ArrowException, OverflowError) as error:
        raise SeqfwError(
            f"A column has values of several types, which Parquet cannot hold ({error}). Use .jsonl."
        ) from None


_WRITERS = {
    ".csv": _write_table,
    ".tsv": _write_table,
    ".xlsx": _write_workbook,
    ".jsonl": _write_lines,
    ".parquet": _write_parquet,
}
