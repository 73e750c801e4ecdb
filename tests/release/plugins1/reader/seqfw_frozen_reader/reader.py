"""Reads lines such as `A warm film => pos`, from files whose name ends in .pairs."""

from collections.abc import Iterator

from seqfw.data import Example, Source
from seqfw.interfaces import Reader


class FrozenReader(Reader):
    toy_files = {"toy.pairs": "A warm film => pos\n太无聊了 => neg\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 2 if len(fields) == 2 and source.suffix() == ".pairs" else 0

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        """`source` deals with encodings, gzip and line ends."""
        for number, line in source.numbered():
            values = [value.strip() for value in line.rsplit("=>", 1)]
            if len(values) == 2 and all(values):
                yield dict(zip(fields, values, strict=True))
            elif line.strip():
                raise source.error(f"write each line as {' => '.join(fields)}.", number)
