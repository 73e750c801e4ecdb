"""Label Studio's exports: JSON, and the flat JSON-MIN and CSV, which have a row for each annotation."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.cells import open_table
from seqfw_plugins.formats.columns import find_column, unmatched, with_optional
from seqfw_plugins.formats.records import Record, as_text, decoded, first_record, read_records
from seqfw_plugins.formats.spans import Rows, fits_records, spanned_examples

_KINDS = {"labels": "spans", "choices": "label", "selected": "label", "number": "number", "rating": "number"}
"""The keys of a result's value, and what they hold."""
_FLAT = {"annotation_id", "annotator"}
_BOOKKEEPING = _FLAT | {"id", "created_at", "updated_at", "lead_time", "agreement", ""}
_ADDRESS = re.compile(r"(https?://|s3://|gs://|azure-blob://|/data/(upload|local-files)/)\S+")


class LabelStudioReader(Reader):
    """Each task's first annotation that was not skipped: its choices, spans, number or rating."""

    toy_files = {
        "toy.json": '[{"data": {"text": "好看"}, "annotations": [{"result": [{"value": {"choices": ["pos"]}}]}]}]\n'
    }

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        first = first_record(source)
        names = set(first or re.findall(r"\w+", "".join(source.sample()[:1])[:10_000]))
        is_export = names >= _FLAT or (isinstance(first.get("data"), dict) and "annotations" in first)
        return 3 * (is_export and fits_records(source, fields))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        kinds: dict[str, str] = {}
        lengths: dict[str, int] = {}
        for _, task in islice(_tasks(source), 1000):
            for key, value in task.items():
                if isinstance(value, str):
                    lengths[key] = lengths.get(key, 0) + len(value)
                kinds.update((key, _KINDS[name]) for result in _results(value) for name in _KINDS if name in result)
        source.take_notes()  # the rows make them again
        plain = sorted(lengths.keys() - kinds.keys(), key=lambda key: (-lengths[key], key))
        fields = with_optional(source, plain, fields)
        keys = _keys(source, fields, kinds, plain)
        return spanned_examples(source, fields, lambda: _rows(source, fields, keys))


def _keys(source: Source, fields: tuple[str, ...], kinds: dict[str, str], plain: list[str]) -> list[str | None]:
    """The key of each field. `plain` has the task's data and a flat export's single choices, the longest first."""
    keys: dict[str, str | None] = {}
    for field, kind in zip(fields, source.kinds(fields), strict=True):
        names = [*plain, *(key for key in kinds if kind == "spans" or kinds[key] != "spans")]
        controls = [key for key in kinds if kinds[key] == kind.replace("labels", "label")]
        if field not in source.columns and (kind == "spans" or len(controls) == 1):
            keys[field] = None if kind == "spans" else controls[0]
        elif (index := find_column(source, names, field)) is not None:
            keys[field] = names[index]
        elif controls:
            raise source.error(f"its tasks answer {' and '.join(controls)}. Choose one with data.{field}.")
    missing, free = [field for field in fields if field not in keys], [key for key in plain if key not in keys.values()]
    texts = source.kinds(missing).count("text")
    is_full = "annotations" in first_record(source)  # its targets are never among the data
    if missing and (len(missing) != len(free) or texts > 1 or (is_full and texts < len(missing))):
        raise unmatched(source, [*plain, *kinds], fields)
    keys.update(zip(missing, free, strict=False))
    return [keys[field] for field in fields]


def _rows(source: Source, fields: tuple[str, ...], keys: list[str | None]) -> Rows:
    kinds = source.kinds(fields)
    for line, task in _tasks(source):
        row: list[Any] = []
        for field, kind, key in zip(fields, kinds, keys, strict=True):
            results = [result for value in ([task.get(key)] if key else task.values()) for result in _results(value)]
            if kind == "spans":
                row.append([result for result in results if "labels" in result])
                continue
            given = [result[name] for result in results for name in _KINDS if name in result] or [task.get(key or "")]
            items = [item for value in given for item in (value if isinstance(value, list) else [value])]
            if kind == "labels":
                row.append([as_text(source, item, field, line) for item in items])
                continue
            row.append(cell := as_text(source, items, field, line))
            if kind == "text" and _ADDRESS.fullmatch(cell):
                raise source.error(f"the {field} is an address, {cell[:60]}. Put the text itself in its place.", line)
        yield line, row


def _results(value: object) -> list[Record]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _tasks(source: Source) -> Iterator[tuple[int | str, Record]]:
    """Each task's data, with its annotation's values under the names of their controls."""
    last = None
    for line, record in read_records(source) if first_record(source) else open_table(source, _FLAT).records(source):
        if not any(record.values()):
            continue
        if "annotations" in record:
            task, count = _flattened(source, record, line)
        else:
            task = {key: decoded(value) for key, value in record.items() if key not in _BOOKKEEPING}
            count = int(record.get("annotation_id") not in (None, ""))
            if last and last == record.get("id"):
                source.skip("Of a task's several annotations, the first is read", line)
                continue
            last = record.get("id")
        if count > 1:
            source.note("Of a task's several annotations, the first is read", line)
        if count or source.model:
            yield line, task
        else:
            source.skip("Tasks with no annotation are left out", line)


def _flattened(source: Source, record: Record, line: int | str) -> tuple[Record, int]:
    try:
        done = [annotation for annotation in record["annotations"] if not annotation.get("was_cancelled")]
        controls: Record = {}
        for result in done[0]["result"] if done else []:
            value = result.get("value", {})
            if isinstance(value.get("text"), list):  # a text area
                controls[result.get("from_name", "answer")] = "\n".join(value["text"])
            for name in _KINDS.keys() & value.keys():
                controls.setdefault(result.get("from_name", name), []).append(value)
        return {key: value for key, value in record["data"].items() if isinstance(value, str)} | controls, len(done)
    except (LookupError, TypeError, AttributeError):
        raise source.error("this is not a task as Label Studio exports one. Export it as JSON.", line) from None
