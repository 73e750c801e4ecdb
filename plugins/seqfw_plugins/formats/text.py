"""Plain text."""

import re
from collections.abc import Iterator

from seqfw.data import Example, Query, Reader, Source
from seqfw_plugins.formats.schemes import has_prefix

_LABELLED_LINE = re.compile(r"__label__|-DOCSTART-|(\S{1,50}[ \t]){1,3}(O|[BIS]-[A-Z]{2,})$")
"""The first line of fastText's format, or of CoNLL's."""
_TAGGED_SUFFIXES = (".conll", ".iob", ".bio", ".bmes")


class TextReader(Reader):
    """Each line as it is, empty ones included."""

    toy_files = {"toy.txt": "Zoë sings.\n"}
    toy_fields = ("text",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if not source.model:
            return int(fields == ("text",) and "text" not in source.columns and not source.is_binary())
        takes_text = source.kinds(list(source.inputs)) == ("text",)
        return int(takes_text and not source.is_binary() and not holds_tagged_tokens(source))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return ({"text": line} for line in source.lines())

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        field, name = next(iter(source.inputs.items()))
        for number, line in enumerate(source.lines(), 1):
            if number == 1 and _LABELLED_LINE.match(line):
                source.note("This begins like training examples of another task. Lines are read with their labels", 1)
            yield source.query({field: line}, {name: line}, number)


def holds_tagged_tokens(source: Source) -> bool:
    """Whether a file that a tagger is asked about has a token and its tag on each line."""
    if not source.model or "spans" not in source.kinds(source.targets):
        return False
    tags = {"O", *source.model.labels}
    rows = [line.split() for line in source.sample() if not line.startswith(("#", "-DOCSTART-"))]
    tagged = sum(1 < len(cells) < 6 and (cells[-1] in tags or has_prefix(cells[-1])) for cells in rows)
    return source.suffix() in _TAGGED_SUFFIXES or (len(rows) > 1 and tagged > 0.9 * len(rows))
