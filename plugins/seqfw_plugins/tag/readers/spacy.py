"""spaCy's lists of `[text, {"entities": […]}]`, as its tutorials and several labelling tools write them."""

import re
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.records import as_text, json_texts, list_items, parse_json
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.formats.spans import Rows, spanned_examples

_LIST = re.compile(r"""(?:\A\s*|"annotations"\s*:\s*)\[(?!\s*")""")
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
    for line, content in json_texts(source):
        value, found = parse_json(source, content, line), _LIST.search(content)
        for place, item in list_items(content, found.end() - 1, line) if found else [(line, value)]:
            match item:
                case [text, {"entities": spans}]:
                    yield place, [as_text(source, text, "text", place), spans]
                case None if found:
                    source.skip("Texts that were skipped in labelling are left out", place)
                case _:
                    raise source.error('each example must be [text, {"entities": […]}].', place)
