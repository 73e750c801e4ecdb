"""Writes files so that a reader sees the old content or the new, and never a part."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqfw.errors import SeqfwError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. If the block ends without an error, that file becomes `path`."""
    if path.exists() and not path.is_file():
        raise SeqfwError(f"{path} is a folder or a device. Give the name of a file to write.")
    draft = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise SeqfwError(f"{path} cannot be written: {error.strerror or error}.") from None
    finally:
        if draft.is_file():
            draft.unlink()


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
