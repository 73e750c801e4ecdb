"""Tables as readers get them. How one is written is a guess, and guessing is left to a plugin."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from seqfw.data.ragged import Array
from seqfw.data.source import Example, Source
from seqfw.errors import SeqfwError

Row = tuple[int, list[str]]
"""A line number, and the stripped cells up to the last that is filled."""


@dataclass(frozen=True)
class Table:
    rows: Callable[[], Iterator[Row]]
    """Streams every row that is not empty, titles and header included."""
    sample: list[Row]
    """The first of them."""
    delimiter: str
    """Empty for a workbook."""
    top: int
    """The index of the row below any titles: the header, if there is one."""
    named: int
    """How many of the wanted names that row holds."""
    regularity: float
    """The share of the sample, from there on, that is as wide as that row."""
    whole_rows: Callable[[], Iterator[Row]] | None = None
    """As `rows`, with every cell as it was written, and with the rows whose cells are all empty."""


def open_table(source: Source, names: Collection[str] = ()) -> Table:
    """Finds the delimiter or the sheet, and the header. `names` are columns that it may hold, in any case."""
    table: Table = _verb("open_table")(source, names)
    return table


def read_all_series(source: Source) -> list[Example]:
    """Each has `series`, float64 [rows, columns] in time order, and the names of those `columns`.

    Where the table says so, it has its `id` and a `clock` too, and `titles` names the columns of those two.
    """
    found: list[Example] = _verb("read_series")(source)
    return found


def read_series(source: Source) -> Example:
    """As `read_all_series`, for a table that holds one."""
    first, *others = read_all_series(source)
    if others:
        raise source.error(f"this holds {len(others) + 1:,} series, and one is needed. Give each a file.")
    return first


def in_column_order(table: Example, wanted: Sequence[str], place: str) -> Array:
    """The values of what `read_series` gave, in the columns that a model wants."""
    series: Array = table["series"]
    columns = list(table["columns"])
    if set(wanted) <= set(columns):
        return series[:, [columns.index(name) for name in wanted]]
    if len(wanted) == len(columns) and (len(columns) == 1 or all(name.startswith("column ") for name in columns)):
        return series
    raise SeqfwError(f"{place} has the columns {', '.join(columns)}, but the model needs {', '.join(wanted)}.")


@cache
def _verb(name: str) -> Any:
    from seqfw.registry import Registry  # answering plain texts needs no plugin

    return Registry().find("verb", name).load()
