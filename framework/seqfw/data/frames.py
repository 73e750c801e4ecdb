"""Rows that are held in memory: lists, DataFrames of any library, Arrow tables and Hugging Face data sets."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from seqfw.errors import SeqfwError


def is_table(data: Any) -> bool:
    """Whether it has named columns. Iterating over such a thing may give their names, and not its rows."""
    return any(hasattr(data, name) for name in ("collect_schema", "columns", "column_names"))


def is_column(data: Any) -> bool:
    """Whether it is a Series of pandas or Polars, or an Arrow array."""
    return hasattr(data, "to_list") or hasattr(data, "to_pylist")


def column_values(data: Any) -> list[Any]:
    return [plain(value) for value in (data.to_pylist() if hasattr(data, "to_pylist") else data.to_list())]


def with_its_index(data: Any) -> Any:
    """pandas keeps dates and the names of series in an index. Any index but the rows' numbers becomes columns."""
    if hasattr(data, "reset_index") and (any(data.index.names) or data.index.dtype.kind != "i"):
        return data.reset_index()
    return data


def table_rows(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, Mapping):
        raise SeqfwError(f"This holds several data sets: {', '.join(map(str, data))}. Choose one.")
    if hasattr(data, "features") and hasattr(data, "column_names") and not hasattr(data, "columns"):
        features = data.features.to_dict() if data.features else {}
        return (plain_row(row, features) for row in data.with_format(None))
    import narwhals

    try:
        frame = narwhals.from_native(data)
    except (TypeError, ValueError) as error:
        raise SeqfwError(f"This table cannot be read: {error}") from None
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return (plain_row(row, {}) for row in frame.iter_rows(named=True))


def plain_row(row: Mapping[Any, Any], features: Mapping[str, Any]) -> dict[str, Any]:
    """`features` describe the columns as Hugging Face's library does, and may name numbered labels."""
    return {str(key): _named(plain(value), features.get(key)) for key, value in row.items()}


def plain(value: Any) -> Any:
    """As JSON holds it. Each library's mark for a missing value becomes None."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in (sorted(value) if isinstance(value, set) else value)]
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, Decimal):
        return plain(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # what is not UTF-8 is refused where it is used as text
    return value if value is None or isinstance(value, int | float) else str(value)


def _named(value: Any, feature: Any) -> Any:
    if isinstance(value, list):
        inner = feature[0] if isinstance(feature, list) else (feature or {}).get("feature")
        return [_named(item, inner) for item in value] if inner else value
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and isinstance(value, int):
        return feature["names"][value] if 0 <= value < len(feature["names"]) else None  # -1 is a hidden label
    return value
