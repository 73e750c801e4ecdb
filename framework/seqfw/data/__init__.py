"""Fields, examples, and what a reader is made from. Importing it does not import torch."""

from seqfw.data.examples import hold
from seqfw.data.fields import Field
from seqfw.data.options import DataOptions
from seqfw.data.parquet import parquet_rows
from seqfw.data.queries import Query
from seqfw.data.ragged import Array, Ragged, code_points
from seqfw.data.reader import Reader
from seqfw.data.source import Example, Source, line_of, place_of
from seqfw.data.splits import grouped_folds, is_handful, text_key
from seqfw.data.values import Numbers
from seqfw.system.files import files_in

__all__ = [
    "Array",
    "DataOptions",
    "Example",
    "Field",
    "Numbers",
    "Query",
    "Ragged",
    "Reader",
    "Source",
    "code_points",
    "files_in",
    "grouped_folds",
    "hold",
    "is_handful",
    "line_of",
    "parquet_rows",
    "place_of",
    "text_key",
]
