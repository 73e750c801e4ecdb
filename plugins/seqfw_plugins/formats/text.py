"""Plain text."""

from collections.abc import Iterator

from seqfw.data import Example, Reader, Source


class TextReader(Reader):
    """Each line as it is, empty ones included."""

    toy_files = {"toy.txt": "Zoë sings.\n"}
    toy_fields = ("text",)

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(fields == ("text",) and "text" not in source.columns and not source.is_binary())

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return ({"text": line} for line in source.lines())
