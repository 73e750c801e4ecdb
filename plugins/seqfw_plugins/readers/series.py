"""A table of numbers in time order."""

from collections.abc import Iterator

from seqfw.data import Example, Source, read_series
from seqfw.interfaces.reader import Reader


class SeriesReader(Reader):
    """The whole table as one series."""

    toy_files = {"toy.csv": "date,load\n2024-01-01,1.5\n2024-01-02,2\n"}
    toy_fields = ("series",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(fields == ("series",))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        yield read_series(source)
