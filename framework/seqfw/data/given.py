"""Data as a verb is given it: paths, patterns, or rows in memory. All of them become files for the readers."""

import glob
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from seqfw.data.fields import Field
from seqfw.data.frames import is_table, plain, plain_row, table_rows, with_its_index
from seqfw.errors import SeqfwError
from seqfw.system import files


def as_files(
    data: Any, fields: Sequence[Field], folder: Path, encoding: str = "utf-8", may_be_empty: bool = False
) -> list[Path]:
    """Rows in memory are written into `folder`, as JSON Lines, which keep their types. Their content names the file.

    Where the fields need a table and not records, the name ends in `.rows`.
    """
    if isinstance(data, str | PathLike):
        return _matches(data)
    if isinstance(data, Iterator):
        first = list(islice(data, 1))
        data = [*first, *data] if all(isinstance(item, str | PathLike) for item in first) else chain(first, data)
    if isinstance(data, list | tuple) and all(isinstance(item, str | PathLike) for item in data):
        return [path for item in data for path in _matches(item)]
    is_series = any(field.kind == "series" for field in fields)
    suffix = ".rows" if is_series else ".jsonl"
    with files.scratch_beside(folder / "rows") as draft:
        with draft.open("w", encoding=encoding, newline="") as file:
            rows = _rows(with_its_index(data) if is_series else data, fields)
            if (first_row := next(rows, None)) is None:
                if may_be_empty:
                    return []
                raise SeqfwError("The data has no rows.")
            file.writelines(json.dumps(row) + "\n" for row in chain([first_row], rows))
        return [draft.replace(folder / f"rows-{files.digest(draft)[:16]}{suffix}")]


def _matches(path: str | PathLike[str]) -> list[Path]:
    name = fspath(path)
    if not any(mark in name for mark in "*?[") or Path(name).exists():
        return [Path(name)]
    found = sorted(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207  (Path.glob takes no absolute pattern)
    if not found:
        raise SeqfwError(f"No file matches {name}, and there is none of that name.")
    return found


def _rows(data: Any, fields: Sequence[Field]) -> Iterator[dict[str, Any]]:
    if is_table(data):
        yield from table_rows(data)
        return
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise SeqfwError(
            f"A {type(data).__name__} is not data. Give a path, a DataFrame, or a list of dicts or tuples."
        )
    required = [field.name for field in fields if not field.optional]
    layouts = {len(names): names for names in ([field.name for field in fields], required)}
    for number, item in enumerate(data, 1):
        if isinstance(item, Mapping):
            yield plain_row(item, {})
            continue
        values = plain(item)
        values = values if isinstance(values, list) else [values]
        if len(values) not in layouts:
            raise SeqfwError(f"Row {number} has {len(values)} values. Each row is ({', '.join(required)}), or a dict.")
        yield dict(zip(layouts[len(values)], values, strict=True))
