"""Parquet."""

from seqfw.data import Source
from seqfw_plugins.formats.jsonl import JsonlReader, lacks_spans
from seqfw_plugins.formats.spans import fits_records


class ParquetReader(JsonlReader):
    """A row for each example, with the columns that JSON Lines would have as keys. It needs pyarrow."""

    folders = True

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.suffix() != ".parquet":
            return int(not source.is_binary() and bool(JsonlReader.claim(source, fields)))
        is_folder = bool(source.parts())  # then its folders are no labels
        return fits_records(source, fields) and 2 + is_folder - lacks_spans(source, fields)
