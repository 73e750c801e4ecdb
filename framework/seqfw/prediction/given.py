"""The inputs of `model.predict`, however they are held."""

import glob
import tempfile
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from seqfw.data.fields import Field
from seqfw.data.frames import column_values, is_column, is_table, table_rows
from seqfw.data.given import as_files
from seqfw.errors import SeqfwError
from seqfw.prediction.description import Description
from seqfw.prediction.inputs import Record, read_records


def given_records(inputs: Any, model: Description) -> Iterator[Record]:
    is_series = bool(model.inputs[0].columns)
    if _names_files(inputs) or (is_series and is_table(inputs)):
        with tempfile.TemporaryDirectory() as folder:
            for path in as_files(inputs, [Field("series", "series")], Path(folder)):
                yield from read_records(path, "utf-8", None, model)
        return
    if isinstance(inputs, str | Mapping):
        raise SeqfwError("predict takes a file that exists, or a list of inputs. Put a single one in a list.")
    if is_table(inputs):
        inputs = _rows(inputs, model)
    elif is_column(inputs) and not is_series:
        inputs = map(_or_empty, column_values(inputs))
    yield from (Record(item, f"Input {number}", {}) for number, item in enumerate(inputs, 1))


def _names_files(inputs: Any) -> bool:
    """A text that is given by itself is a mistake, and must not pass for a pattern. So a string needs an extension."""
    if isinstance(inputs, str):
        return bool(Path(inputs).suffix and (glob.glob(inputs, recursive=True) or glob.glob(glob.escape(inputs))))  # noqa: PTH207
    return isinstance(inputs, PathLike)


def _rows(table: Any, model: Description) -> Iterator[dict[str, Any]]:
    columns: dict[str, str] = {}
    for row in table_rows(table):
        columns = columns or model.find_columns(list(row))
        if len(columns) < len(model.inputs):
            wanted = " and ".join(item.name for item in model.inputs)
            raise SeqfwError(f"The table needs the column {wanted}. Its columns are: {', '.join(row)[:200]}.")
        yield {name: _or_empty(row[column]) for name, column in columns.items()}


def _or_empty(value: Any) -> Any:
    """A missing value is an empty text, so that each row has its answer."""
    return "" if value is None else value
