"""What a reader is made from."""

from seqfw.data.options import DataOptions
from seqfw.data.series import in_column_order, read_series
from seqfw.data.source import Example, Source
from seqfw.data.tables import Row, Table, open_table

__all__ = ["DataOptions", "Example", "Row", "Source", "Table", "in_column_order", "open_table", "read_series"]
