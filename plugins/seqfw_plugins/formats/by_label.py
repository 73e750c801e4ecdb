"""One JSON object that lists the texts of each label: `{"billing": ["…", "…"], "delivery": ["…"]}`."""

import re
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.records import as_text, json_texts, list_items, parse_json, sample_records

_KEY = re.compile(r"""("(?:[^"\\]|\\.)*+")\s*(:\s*\[)?""")


class ByLabelReader(Reader):
    """For a task of several labels, a text has all those that list it."""

    toy_files = {"toy.json": '{"pos": ["好看"], "neg": ["Dull"]}\n'}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) not in (("text",), ("text", "label"), ("text", "labels")):
            return 0
        lists, *more = sample_records(source, 2) or [{}]
        if not all(isinstance(texts, list) and all(isinstance(t, str) for t in texts) for texts in lists.values()):
            return 0
        # Columns of a table look alike, but they have the fields' names, or one repeats its labels.
        named = {key.casefold() for key in lists} & {"text", "label", "labels", "tokens", *source.columns.values()}
        repeats = len(set(map(len, lists.values()))) == 1 and any(2 * len({*v}) <= len(v) for v in lists.values())
        return 3 * (bool(lists) and not (more or named or repeats))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        rows = _rows(source)
        if "labels" not in source.kinds(fields):
            return complete_examples(source, fields, ((place, row[: len(fields)]) for place, row in rows))
        listed: dict[str, tuple[int | str, list[str]]] = {}
        for place, (text, label) in rows:
            listed.setdefault(text, (place, []))[1].append(label)
        return complete_examples(source, fields, ((place, [text, labels]) for text, (place, labels) in listed.items()))


def _rows(source: Source) -> Iterator[tuple[int | str, list[str]]]:
    for line, text in json_texts(source):
        lists = parse_json(source, text, line)
        if not isinstance(lists, dict) or not all(isinstance(texts, list) for texts in lists.values()):
            raise source.error('each label needs a list of texts, as in {"pos": ["…"]}.', line)
        for key in (found for found in _KEY.finditer(text) if found[2]):
            label = parse_json(source, key[1]).strip()
            for place, item in list_items(text, key.end() - 1, line):
                yield place, [as_text(source, item, "text", place).strip(), label]
