"""Tables as readers get them. How one is written is a guess, and guessing is left to a plugin."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from seqfw.data.ragged import Array
from seqfw.data.source import Example, Source
from seqfw.errors import SeqfwError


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
