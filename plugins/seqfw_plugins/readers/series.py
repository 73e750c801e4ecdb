"""A table of numbers in time order."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source, read_series


class SeriesReader(Reader):
    """The whole table as one series."""

    toy_files = {"toy.csv": "date,load\n2024-01-01,1.5\n2024-01-02,2\n"}
    toy_fields = ("series",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(source.kinds(fields) == ("series",))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        table = read_series(source)
        yield {fields[0]: table["series"], "columns": table["columns"]}
