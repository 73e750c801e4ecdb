"""A table of numbers in time order."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source, read_all_series


class SeriesReader(Reader):
    """The whole table as one series, or one for each id."""

    toy_files = {"toy.csv": "date,load\n2024-01-01,1.5\n2024-01-02,2\n"}
    toy_fields = ("series",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(source.kinds([field for field in fields if field != "id"]) == ("series",))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        for example in read_all_series(source):
            yield {fields[0]: example.pop("series"), **example}
