"""Label Studio's JSON export."""

from collections.abc import Iterator
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.records import Record, as_text, first_record, read_records
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.formats.spans import Marked, spanned_examples

_VALUES = {"label": ("choices",), "labels": ("choices",), "number": ("number", "rating"), "spans": ("labels",)}
"""For each kind of field, the keys of a result that can fill it."""


class LabelStudioReader(Reader):
    """Each task's first annotation that was not skipped: its choices, spans, number or rating."""

    toy_files = {
        "toy.json": '[{"data": {"text": "好看"}, "annotations": [{"result": [{"value": {"choices": ["pos"]}}]}]}]\n'
    }

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        kinds, first = source.kinds(fields), first_record(source)
        fits = len(kinds) == 2 and kinds[0] == "text" and kinds[1] in _VALUES
        return 3 * (fits and isinstance(first.get("data"), dict) and "annotations" in first)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        if source.kinds(fields) == TAGGED:
            return spanned_examples(source, fields, lambda: _marked(source, fields))
        return complete_examples(source, fields, _rows(source, fields))


def _marked(source: Source, fields: tuple[str, ...]) -> Marked:
    for line, text, values in _tasks(source, fields):
        yield line, text, [[value.get("start"), value.get("end"), value["labels"]] for value in values]


def _rows(source: Source, fields: tuple[str, ...]) -> Iterator[tuple[int | str, list[Any]]]:
    kind = source.kinds(fields)[1]
    for line, text, values in _tasks(source, fields):
        given = [value[key] for value in values for key in _VALUES[kind] if key in value]
        items = [item for value in given for item in (value if isinstance(value, list) else [value])]
        target = (
            [as_text(source, item, "label", line) for item in items]
            if kind == "labels"
            else as_text(source, items, fields[1], line)
        )
        yield line, [text.strip(), target]


def _tasks(source: Source, fields: tuple[str, ...]) -> Iterator[tuple[int | str, str, list[Record]]]:
    """`data.FIELD` names a key of a task's data, or for the target, the control that it comes from."""
    keys, control = _VALUES[source.kinds(fields)[1]], source.columns.get(fields[1])
    for line, task in read_records(source):
        try:
            done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
            results = (
                [result for result in done[0]["result"] if set(keys) & result.get("value", {}).keys()] if done else []
            )
            texts = {key: value for key, value in task["data"].items() if isinstance(value, str)}
        except (LookupError, TypeError, AttributeError):
            raise source.error("this is not a task as Label Studio exports one. Export it as JSON.", line) from None
        if not done:
            source.skip("Tasks with no annotation are left out", line)
            continue
        if len(done) > 1:
            source.note("Of a task's several annotations, the first is read", line)
        results = [result for result in results if control in (None, result.get("from_name"))]
        if len(controls := {str(result.get("from_name")) for result in results}) > 1 and "labels" not in keys:
            raise source.error(
                f"the task answers {' and '.join(sorted(controls))}. Choose one with data.{fields[1]}.", line
            )
        name = source.columns.get(fields[0], next(iter(texts)) if len(texts) == 1 else fields[0])
        if name not in texts:
            raise source.error(
                f"the task's data has {', '.join(texts) or 'no text'}. Name the text with data.{fields[0]}.", line
            )
        yield line, as_text(source, texts[name], "text", line), [result["value"] for result in results]
