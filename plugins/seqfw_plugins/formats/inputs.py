"""JSON and Parquet for `predict`, where a record holds the inputs themselves and may have no labels."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Example, Query, Reader, Source, parquet_rows
from seqfw_plugins.formats.cells import as_cell
from seqfw_plugins.formats.columns import JSON_SUFFIXES, match_inputs, no_inputs
from seqfw_plugins.formats.records import looks_like_json


class InputsReader(Reader):
    """An object with a key for each input, or the inputs alone. It is offered no training data."""

    folders = True

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if not source.model:
            return 0
        inputs = source.model.inputs
        if inputs[0].columns:
            return 3 * (source.suffix() in JSON_SUFFIXES)
        if source.suffix() in (*JSON_SUFFIXES, ".parquet"):
            first = _first(source)
            is_bare = not isinstance(first, dict) and not _is_nested(first)
            return 3 if is_bare or _has_inputs(source, first) else 1 if _is_nested(first) else 2
        if looks_like_json(source) and holds_inputs(source):
            return 3
        return int(len(inputs) > 1 and not source.is_binary())

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        raise source.error("this reader is for predict. Choose jsonl or parquet with data.reader.")

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        keys: list[str] = []
        columns: dict[str, int] = {}
        for line, value in _values(source):
            if not isinstance(value, dict):
                cells = {next(iter(source.inputs.values())): value}
                yield Query(cells if len(source.inputs) == 1 else value, source.place(line), cells, line)
                continue
            if not columns or list(value) != keys:
                keys = list(value)
                if not (columns := match_inputs(source, keys)):
                    raise no_inputs(source, keys, line)
            found = {field: value[keys[index]] for field, index in columns.items()}
            yield source.query({field: _plain(item) for field, item in found.items()}, value, line)


def _plain(value: Any) -> Any:
    """A number is a text too, as it is for training. A missing text is empty, so that each row has its answer."""
    return value if isinstance(value, list | dict | bytes) else str(as_cell(value))


def _first(source: Source) -> Any:
    try:
        return next(_values(source))[1]
    except (SeqfwError, StopIteration):
        return None


def holds_inputs(source: Source) -> bool:
    """Whether a text file's lines are records, as `train` takes them. Without targets, it takes them for texts."""
    return bool(source.targets) and _has_inputs(source, _first(source))


def _has_inputs(source: Source, value: Any) -> bool:
    try:
        columns = match_inputs(source, list(value)) if isinstance(value, dict) else {}
    except SeqfwError:
        return False
    return bool(columns) and not any(isinstance([*value.values()][index], dict | list) for index in columns.values())


def _is_nested(value: Any) -> bool:
    """Whether the texts lie deeper, as in a labelling tool's export or in chat messages."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(isinstance(part, dict | list) for part in parts)


def _values(source: Source) -> Iterator[tuple[int | str, Any]]:
    """Parquet's rows; a JSON value on each line; or the items of the one that the file holds."""
    if source.suffix() == ".parquet":
        yield from enumerate(parquet_rows(source, as_stored=True), 1)
        return
    lines = ((number, line) for number, line in source.numbered() if line.strip())
    for number, line in lines:
        start = "".join(line[:200].split())
        is_whole = start in ("[", "{") or start.startswith("[{")
        try:
            value = json.loads("\n".join(chain([line], (rest for _, rest in lines))) if is_whole else line)
        except (ValueError, RecursionError) as error:
            raise source.error(f"this is not JSON with one value a line: {error}.", number) from None
        is_texts = isinstance(value, list) and len(source.inputs) == 1 and all(isinstance(v, str) for v in value)
        if (is_whole or (is_texts and source.suffix() == ".json")) and isinstance(value, list):
            yield from ((f"item {index}", item) for index, item in enumerate(value, 1))
        else:
            yield number, value
