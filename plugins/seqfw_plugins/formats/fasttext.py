"""fastText's lines: `__label__pos what a film`."""

import re
from collections.abc import Iterator
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples

_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


class FastTextReader(Reader):
    """A text and its `__label__`s on each line."""

    toy_files = {"toy.txt": "__label__pos 好看\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) not in (("text", "label"), ("text", "labels")) or source.suffix() == ".csv":
            return 0
        lines = source.sample()
        return 3 * (2 * sum(bool(_LABEL.search(line)) for line in lines) >= len(lines) > 0)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return complete_examples(source, fields, _rows(source, several=source.kinds(fields)[1] == "labels"))


def _rows(source: Source, several: bool) -> Iterator[tuple[int, list[Any]]]:
    for number, line in source.numbered():
        labels = list(dict.fromkeys(_LABEL.findall(line)))
        if len(labels) > 1 and not several:
            message = f"the line has {len(labels)} labels, and a text can have only one. Keep one, or use `multilabel`."
            raise source.error(message, number)
        if line.strip():
            yield number, [_LABEL.sub("", line).strip(), labels if several and labels else "".join(labels)]
