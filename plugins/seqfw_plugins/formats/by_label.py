"""One JSON object that lists the texts of each label: `{"billing": ["…", "…"], "delivery": ["…"]}`."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.records import as_text, first_record, read_records


class ByLabelReader(Reader):
    """For a task of several labels, a text has all those that list it."""

    toy_files = {"toy.json": '{"pos": ["好看"], "neg": ["Dull"]}\n'}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) not in (("text",), ("text", "label"), ("text", "labels")):
            return 0
        lists = first_record(source)
        if not all(isinstance(texts, list) and all(isinstance(t, str) for t in texts) for texts in lists.values()):
            return 0
        # Columns of a table look alike, but they have the fields' names, or one repeats its labels.
        named = {key.casefold() for key in lists} & {"text", "label", "labels", "tokens", *source.columns.values()}
        repeats = len(set(map(len, lists.values()))) == 1 and any(2 * len({*v}) <= len(v) for v in lists.values())
        return 3 * (bool(lists) and not named and not repeats)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        rows = [
            (place, [as_text(source, text, "text", place).strip(), label.strip()])
            for _, record in read_records(source)
            for label, texts in record.items()
            for number, text in enumerate(texts if isinstance(texts, list) else [texts], 1)
            for place in [f"'{label}' item {number}"]
        ]
        if "labels" not in source.kinds(fields):
            return complete_examples(source, fields, ((place, row[: len(fields)]) for place, row in rows))
        listed: dict[str, tuple[str, list[str]]] = {}
        for place, (text, label) in rows:
            listed.setdefault(text, (place, []))[1].append(label)
        return complete_examples(source, fields, ((place, [text, labels]) for text, (place, labels) in listed.items()))
