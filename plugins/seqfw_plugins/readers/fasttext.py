"""fastText's lines: `__label__pos what a film`."""

import re
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.readers.columns import complete_examples

_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


class FastTextReader(Reader):
    """A text and its `__label__` on each line."""

    toy_files = {"toy.txt": "__label__pos 好看\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if fields != ("text", "label") or source.suffix() == ".csv":
            return 0
        lines = source.sample()
        return 3 * (2 * sum(bool(_LABEL.search(line)) for line in lines) >= len(lines) > 0)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return complete_examples(source, ("text", "label"), _rows(source))


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in source.numbered():
        labels = set(_LABEL.findall(line))
        if len(labels) > 1:
            raise source.error(f"the line has {len(labels)} labels, and a text can have only one. Keep one.", number)
        if line.strip():
            yield number, [_LABEL.sub("", line).strip(), labels.pop() if labels else ""]
