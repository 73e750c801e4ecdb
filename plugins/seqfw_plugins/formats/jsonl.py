"""JSON and Parquet, with plain fields or with character spans."""

from collections.abc import Iterator
from itertools import islice

from seqfw import SeqfwError
from seqfw.data import Example, Query, Reader, Source
from seqfw_plugins.formats.columns import (
    JSON_SUFFIXES,
    find_column,
    match_inputs,
    match_rows,
    record_queries,
    unmatched,
    with_optional,
)
from seqfw_plugins.formats.records import (
    Record,
    as_cell,
    as_text,
    first_record,
    looks_like_json,
    read_records,
    read_values,
    sample_records,
)
from seqfw_plugins.formats.spans import Rows, fits_records, spanned_examples, without_spans

_SPAN_KEYS = ("spans", "entities", "label", "labels")
_VERDICTS = ("accept", "reject", "ignore")


class RecordReader(Reader):
    """A JSON object or a row of Parquet for each example. For `predict`, a JSON value may be the inputs alone."""

    folders = True
    toy_files = {"toy.jsonl": '{"text": "好看", "label": "pos"}\n'}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        is_named = source.suffix() in (*JSON_SUFFIXES, ".parquet")
        if source.model and source.model.inputs[0].columns:
            return 3 * (source.suffix() in JSON_SUFFIXES)
        is_json = fields != ("text",) and looks_like_json(source)  # for a model of texts alone, JSON is a text too
        if source.model:
            if (is_named or is_json) and _holds_inputs(source):
                return 3
            return 2 if is_named else int(len(source.inputs) > 1 and not source.is_binary())
        if not fits_records(source, fields) or not (is_json or is_named):
            return 0
        is_folder = bool(source.parts())  # then its folders are no labels
        if lacks_spans(source, fields):
            return 1 + is_folder
        return 3 if is_folder or (is_json and not _is_nested(first_record(source), fields)) else 2

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        return record_queries(source, read_values(source, as_stored=True))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        sample = [record for _, record in islice(read_records(source), 1000)]
        keys = list(dict.fromkeys(key for record in sample for key in record))
        if keys:
            fields = with_optional(source, keys, fields)
            yield from spanned_examples(source, fields, lambda: _rows(source, keys, fields, sample))


def _holds_inputs(source: Source) -> bool:
    """Whether the first record has them as plain values. They may lie deeper, in a layout that another reader knows."""
    first = first_record(source)
    try:
        values = [[*first.values()][index] for index in match_inputs(source, list(first)).values()]
    except SeqfwError:
        return False
    return bool(values) and not any(isinstance(value, dict | list) for value in values)


def _is_nested(record: Record, fields: tuple[str, ...]) -> bool:
    """Whether the first field's text is not a value of the record itself. Another reader may know that layout."""
    has_lists = any(isinstance(value, list | dict) for value in record.values())
    is_tokenized = isinstance(record.get("tokens"), list) and all(isinstance(t, str) for t in record["tokens"])
    has_spans = any(record.get(key) and _lists_spans(record[key]) for key in _SPAN_KEYS)
    is_elsewhere = has_lists and not has_spans and (is_tokenized or not isinstance(record.get(fields[0]), str))
    return is_elsewhere or "annotation_id" in record


def lacks_spans(source: Source, fields: tuple[str, ...]) -> bool:
    """Whether the task has spans, and no record lists any. Then they may be marked in the text."""
    return "spans" in source.kinds(fields) and not _span_keys(source, fields, sample_records(source))


def _lists_spans(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, list | dict) for item in value)


def _span_keys(source: Source, fields: tuple[str, ...], sample: list[Record]) -> list[str]:
    field = fields[source.kinds(fields).index("spans")]
    keys = list(dict.fromkeys(key for record in sample for key in record))
    names = [field] if field in source.columns else [field, *_SPAN_KEYS]
    found = [keys[i] for name in names if keys and (i := find_column(source, keys, name)) is not None]
    # Under `label`, a record may have its own label instead, or a list of them.
    labels = {key for key in found if "label" in key.casefold() for r in sample if not _lists_spans(r.get(key) or [])}
    return [key for key in found if key not in labels]


def _rows(source: Source, keys: list[str], fields: tuple[str, ...], sample: list[Record]) -> Rows:
    others = without_spans(source, fields)
    span_keys = _span_keys(source, fields, sample) if others != fields else []
    if others != fields and not span_keys:
        raise unmatched(source, keys, fields)
    keys = [key for key in keys if key not in span_keys]
    values = match_rows(source, keys, others, [[as_cell(record.get(key)) for key in keys] for record in sample])
    # Prodigy's verdict on an example, unless that is what the task is to learn.
    is_judged = "answer" in keys and all(record.get("answer", "accept") in _VERDICTS for record in sample)
    is_judged = is_judged and "?" not in values(["?" * (key == "answer") for key in keys], 0)
    kinds, at = source.kinds(others), [*source.kinds(fields), "spans"].index("spans")
    for line, record in read_records(source):
        if is_judged and record.get("answer") in ("reject", "ignore"):
            source.skip("Examples that were rejected or ignored in Prodigy are left out", line)
            continue
        row = values([*map(record.get, keys)], line)
        for index, value in enumerate(row):
            if kinds[index] == "labels" and isinstance(value, list):
                row[index] = [as_text(source, item, "label", line) for item in value]
            else:
                row[index] = as_text(source, value, others[index], line)
        if others != fields:
            row.insert(at, next(filter(None, map(record.get, span_keys)), []))
        yield line, row
