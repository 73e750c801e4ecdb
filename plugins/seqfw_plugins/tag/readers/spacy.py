"""spaCy's lists of `[text, {"entities": […]}]`, as its tutorials and several labelling tools write them."""

import re
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.records import as_text, json_values
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.formats.spans import Rows, spanned_examples

_PAIR = re.compile(r'",\{"entities":')


class SpacyReader(Reader):
    """The pairs are a JSON list, alone or under `annotations`; or one on each line."""

    toy_files = {"toy.json": '{"annotations": [["Zoë sings", {"entities": [[0, 3, "PER"]]}]]}\n'}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        start = "".join("".join(line[:1_000_000] for line in source.sample()).split())
        return 3 * (source.kinds(fields) == TAGGED and bool(_PAIR.search(start)))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return spanned_examples(source, fields, lambda: _rows(source))


def _rows(source: Source) -> Rows:
    for line, value in json_values(source):
        items = value.get("annotations", value) if isinstance(value, dict) else value
        is_one = not isinstance(items, list) or (bool(items) and isinstance(items[0], str))
        for place, item in [(line, items)] if is_one else ((f"item {n}", item) for n, item in enumerate(items, 1)):
            match item:
                case [text, {"entities": spans}]:
                    yield place, [as_text(source, text, "text", place), spans]
                case None if not is_one:
                    source.skip("Texts that were skipped in labelling are left out", place)
                case _:
                    raise source.error('each example must be [text, {"entities": […]}].', place)
