"""Parquet."""

from seqfw.data import Source
from seqfw_plugins.formats.columns import fits_cells
from seqfw_plugins.formats.jsonl import JsonlReader
from seqfw_plugins.formats.schemes import TAGGED


class ParquetReader(JsonlReader):
    """A row for each example, with the columns that JSON Lines would have as keys. It needs pyarrow."""

    folders = True

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.suffix() != ".parquet":
            return int(not source.is_binary() and bool(JsonlReader.claim(source, fields)))
        return 2 * (source.kinds(fields) == TAGGED or fits_cells(source, fields))
