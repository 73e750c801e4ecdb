"""JSON Lines, with plain fields or with character spans."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import (
    JSON_SUFFIXES,
    complete_examples,
    find_column,
    fits_cells,
    match_rows,
    unmatched,
    with_optional,
)
from seqfw_plugins.formats.indicators import as_cell
from seqfw_plugins.formats.records import Record, as_text, first_record, looks_like_json, read_records
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.formats.spans import Marked, spanned_examples

_SPAN_KEYS = ("spans", "entities", "label", "labels")


class JsonlReader(Reader):
    """A JSON object for each example."""

    toy_files = {"toy.jsonl": '{"text": "好看", "label": "pos"}\n'}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) != TAGGED and not fits_cells(source, fields):
            return 0
        if fields != ("text",) and looks_like_json(source):
            return 2 if is_nested(first_record(source), fields) else 3
        return 2 if source.suffix() in JSON_SUFFIXES else 0

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        sample = [record for _, record in islice(read_records(source), 1000)]
        keys = list(dict.fromkeys(key for record in sample for key in record))
        if not keys:
            return
        if source.kinds(fields) == TAGGED:
            yield from spanned_examples(source, fields, lambda: _marked(source, keys, *fields))
            return
        fields = with_optional(source, keys, fields)
        yield from complete_examples(source, fields, _rows(source, keys, fields, sample))


def is_nested(record: Record, fields: tuple[str, ...]) -> bool:
    """Whether the first field's text is not a value of the record itself. Another reader may know that layout."""
    has_lists = any(isinstance(value, list | dict) for value in record.values())
    is_tokenized = isinstance(record.get("tokens"), list) and all(isinstance(t, str) for t in record["tokens"])
    has_spans = any(
        isinstance(item, list | dict) for key in _SPAN_KEYS if isinstance(record.get(key), list) for item in record[key]
    )
    return has_lists and not has_spans and (is_tokenized or not isinstance(record.get(fields[0]), str))


def _rows(
    source: Source, keys: list[str], fields: tuple[str, ...], sample: list[Record]
) -> Iterator[tuple[int | str, list[Any]]]:
    values = match_rows(source, keys, fields, [[as_cell(record.get(key)) for key in keys] for record in sample])
    kinds = source.kinds(fields)
    for line, record in _accepted(source):
        row: list[Any] = []
        for field, kind, value in zip(fields, kinds, values([record.get(key) for key in keys], line), strict=True):
            if kind == "labels" and isinstance(value, list):
                row.append([as_text(source, item, "label", line) for item in value])
            else:
                row.append(as_text(source, value, field, line).strip())
        yield line, row


def _accepted(source: Source) -> Iterator[tuple[int | str, Record]]:
    for line, record in read_records(source):
        if record.get("answer") in ("reject", "ignore") and len(record) > 2:
            source.skip("Examples that were rejected or ignored in Prodigy are left out", line)
        else:
            yield line, record


def _marked(source: Source, keys: list[str], text_field: str, spans_field: str) -> Marked:
    text_key = find_column(source, keys, text_field)
    names = [spans_field] if spans_field in source.columns else [spans_field, *_SPAN_KEYS]
    found = [find_column(source, keys, name) for name in names]
    span_keys = [keys[i] for i in found if i is not None]
    if text_key is None or not span_keys:
        raise unmatched(source, keys, (text_field, spans_field))
    for line, record in _accepted(source):
        items: Any = next((record[key] for key in span_keys if record.get(key) is not None), [])
        yield line, as_text(source, record.get(keys[text_key]), "text", line), items
