"""The rows of a Parquet file."""

import json
from collections.abc import Iterator
from typing import Any

from seqfw.data.frames import plain_row
from seqfw.data.source import Source
from seqfw.errors import SeqfwError

_BATCH = 4096


def parquet_rows(source: Source, as_stored: bool = False) -> Iterator[dict[str, Any]]:
    """Streams them as JSON's values. Labels that Hugging Face's library stored as numbers get their names.

    With `as_stored`, the values keep their own types.
    """
    require_pyarrow()
    import pyarrow
    import pyarrow.parquet

    try:
        with source.binary() as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
            features = described.get("info", {}).get("features", {})
            for batch in file.iter_batches(_BATCH):
                yield from (row if as_stored else plain_row(row, features) for row in batch.to_pylist())
    except (pyarrow.ArrowException, ValueError) as error:
        raise source.error(f"this is not a readable Parquet file ({error}). Copy it again.") from None


def require_pyarrow() -> None:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise SeqfwError("Parquet needs pyarrow. Run: pip install pyarrow") from None
