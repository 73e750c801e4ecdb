"""A sentence on each line: `Zoë|NNP|B-PER sings|VBZ|O`."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples


class TokenBarsReader(Reader):
    """Spaces divide the tokens, and bars each token's columns. The tag is the last."""

    toy_files = {"toy.iob": "Zoë|B-PER sings|O\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        items = [item for line in source.sample() for item in line.split()]
        return 3 * (source.kinds(fields) == TAGGED and sum("|" in item[1:] for item in items) > 0.9 * len(items))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return tagged_examples(source, fields, lambda: _sentences(source))


def _sentences(source: Source) -> Sentences:
    bars = min(item.count("|") or 9 for line in source.sample() for item in line.split())  # a token may hold more
    for number, line in source.numbered():
        tokens = [item.rsplit("|", bars) for item in line.split(" ") if item.strip()]
        for cells in tokens:
            if len(cells) <= bars or not (cells[0] and cells[-1].strip()):
                raise source.error(f"'{'|'.join(cells)[:40]}' lacks its token or its tag. Write Zoë|B-PER.", number)
        if tokens:
            yield {}, [Token(number, cells[0], cells[-1].strip()) for cells in tokens]
