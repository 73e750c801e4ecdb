"""The rows of a Parquet file, or of a folder of its parts."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from seqfw.data.frames import plain_row
from seqfw.data.source import Source
from seqfw.errors import SeqfwError

_BATCH = 4096
_SPLIT = re.compile(r"(train|test|dev|validation|valid|val)\b")


def parquet_rows(source: Source, as_stored: bool = False) -> Iterator[dict[str, Any]]:
    """Streams them as JSON's values. Labels that Hugging Face's library stored as numbers get their names.

    With `as_stored`, the values keep their own types.
    """
    require_pyarrow()
    import pyarrow
    import pyarrow.parquet

    names = (path.relative_to(source.paths[0]).as_posix() for path in source.parts())
    if len(splits := {found[0] for found in map(_SPLIT.match, names) if found}) > 1:
        raise source.error(f"its files are splits. Give just one of {', '.join(sorted(splits))}.")
    for part in map(source.beside, source.parts()) if source.parts() else [source]:
        partition = _partition(part.paths[0].relative_to(source.paths[0]))
        try:
            with part.binary() as stream:
                file = pyarrow.parquet.ParquetFile(stream)
                described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
                features = described.get("info", {}).get("features", {})
                for batch in file.iter_batches(_BATCH):
                    rows = (row | partition for row in batch.to_pylist())
                    yield from (row if as_stored else plain_row(row, features) for row in rows)
        except (pyarrow.ArrowException, ValueError) as error:
            raise part.error(f"this is not a readable Parquet file ({error}). Copy it again.") from None


def _partition(part: Path) -> dict[str, str | None]:
    """Spark leaves a column out of the parts where their folders give it, as in `label=pos/part-0.parquet`."""
    named = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in named}


def require_pyarrow() -> None:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise SeqfwError("Parquet needs pyarrow. Run: pip install pyarrow") from None
