"""Two files whose lines translate each other."""

from collections.abc import Iterator
from itertools import zip_longest

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import JSON_SUFFIXES, TABLE_SUFFIXES, complete_examples


class ParallelReader(Reader):
    """Two line-aligned files, source first."""

    files = 2

    toy_files = {"toy.zh": "猫\n", "toy.en": "cat\n"}
    toy_fields = ("source", "target")

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if fields != ("source", "target") or len(source.paths) != 2:
            return 0
        return 0 if _holds_pairs(source, 0) or _holds_pairs(source, 1) else 2

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        # Counted first, so that no pair is used from files that are out of step.
        (first, first_filled), (second, second_filled) = _count(source, 0), _count(source, 1)
        if max(first_filled, second_filled) > min(first, second):
            raise source.error(f"they have {first} and {second} lines. Each line needs its partner in the other file.")
        pairs = enumerate(zip_longest(source.lines(0), source.lines(1), fillvalue=""), 1)
        rows = ((line, [a.strip(), b.strip()]) for line, (a, b) in pairs if a or b)
        return complete_examples(source, ("source", "target"), rows)


def _holds_pairs(source: Source, index: int) -> bool:
    if source.suffix(index) in TABLE_SUFFIXES + JSON_SUFFIXES:
        return True
    lines = source.sample(index)
    return sum("\t" in line.strip() for line in lines) > 0.9 * len(lines)


def _count(source: Source, index: int) -> tuple[int, int]:
    """The number of lines, with and without the empty ones at the end."""
    count = filled = 0
    for count, line in enumerate(source.lines(index), 1):
        if line.strip():
            filled = count
    return count, filled
