"""JSON Lines, with plain fields or with character spans."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.readers.columns import (
    JSON_SUFFIXES,
    complete_examples,
    find_column,
    fits_cells,
    match_rows,
    unmatched,
    with_optional,
)
from seqfw_plugins.readers.indicators import as_cell
from seqfw_plugins.readers.records import Record, as_offset, as_text, looks_like_json, read_records
from seqfw_plugins.readers.schemes import TAGGED, Span

_SPAN_KEYS = ("spans", "entities", "label", "labels")


class JsonlReader(Reader):
    """A JSON object for each example."""

    toy_files = {"toy.jsonl": '{"text": "好看", "label": "pos"}\n'}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) != TAGGED and not fits_cells(source, fields):
            return 0
        if fields != ("text",) and looks_like_json(source):
            return 3
        return 2 if source.suffix() in JSON_SUFFIXES else 0

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        sample = [record for _, record in islice(read_records(source), 1000)]
        keys = list(dict.fromkeys(key for record in sample for key in record))
        if not keys:
            return
        if source.kinds(fields) == TAGGED:
            yield from _tagged(source, keys, *fields)
            return
        fields = with_optional(source, keys, fields)
        yield from complete_examples(source, fields, _rows(source, keys, fields, sample))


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


def _tagged(source: Source, keys: list[str], text_field: str, spans_field: str) -> Iterator[Example]:
    text_key = find_column(source, keys, text_field)
    names = [spans_field] if spans_field in source.columns else [spans_field, *_SPAN_KEYS]
    found = [find_column(source, keys, name) for name in names]
    span_keys = [keys[i] for i in found if i is not None]
    if text_key is None or not span_keys:
        raise unmatched(source, keys, (text_field, spans_field))
    for line, record in _accepted(source):
        text = as_text(source, record.get(keys[text_key]), "text", line)
        if not text.strip():
            source.skip("Rows with no text are left out", line)
            continue
        items: Any = next((record[key] for key in span_keys if record.get(key) is not None), [])
        spans: list[Span] = []
        given = [_span(source, text, item, line) for item in (items if isinstance(items, list) else [None])]
        for span in sorted({span for span in given if span}, key=lambda span: (span[0], -span[1], span[2])):
            if spans and span[0] < spans[-1][1]:
                source.note("Spans that overlap an earlier or longer one are left out", line)
            else:
                spans.append(span)
        yield {text_field: text, spans_field: spans, "tagging": "entities", "document": 0}


def _span(source: Source, text: str, item: Any, line: int | str) -> Span | None:
    if isinstance(item, dict):
        item = [item.get(key, item.get(f"{key}_offset")) for key in ("start", "end", "label")]
    match [*map(as_offset, item[:2]), *item[2:]] if isinstance(item, list) else None:
        case [int(start), int(end), name] if label := as_text(source, name, "label", line).strip():
            piece = text[start:end]
            if start < 0 or end > len(text) or start >= end or not piece.strip():
                source.note("Spans that are empty or reach outside their text are left out", line)
                return None
            start += len(piece) - len(piece.lstrip())
            return start, start + len(piece.strip()), label
    raise source.error(
        'the spans must be a list of [start, end, label], or of objects with "start", "end" and "label".',
        line,
    )
