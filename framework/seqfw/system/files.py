"""Writes files so that a reader sees the old content or the new, and never a part."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
        draft.touch()  # an output that cannot be written is found before the work
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise SeqfwError(f"{path} cannot be written: {error.strerror or error}.") from None
    finally:
        if draft.is_file():
            draft.unlink()


def check_writable(path: Path) -> None:
    """For an output that is written only after long work."""
    with scratch_beside(path):
        pass


@contextmanager
def scratch_beside(output: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `output`. Messages name the output, and a killed process's folder goes."""
    from filelock import FileLock, Timeout

    home = output if output.is_dir() else output.absolute().parent
    try:
        home.mkdir(parents=True, exist_ok=True)
        for lock in home.glob(".seqfw-*/owner"):
            with suppress(Timeout, OSError), FileLock(lock).acquire(blocking=False):
                if lock.with_name("taken").exists():
                    shutil.rmtree(lock.parent)
        with tempfile.TemporaryDirectory(prefix=".seqfw-", dir=home) as scratch, FileLock(Path(scratch, "owner")):
            Path(scratch, "taken").touch()
            try:
                yield Path(scratch, "draft")
            except SeqfwError as error:
                message = re.sub(re.escape(scratch) + r"[^\s:,]*", lambda _: str(output), str(error))
                raise SeqfwError(message) from error.__cause__
    except OSError as error:
        if error.filename and not str(error.filename).startswith(str(home)) and not home.is_relative_to(error.filename):
            raise
        raise SeqfwError(f"{output} cannot be written: {error.strerror or error}.") from None


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def digest(path: Path) -> str:
    """Of a file; or of the names and contents of those in a folder."""
    if path.is_dir():
        parts = (os.fsencode(file.relative_to(path).as_posix() + digest(file)) for file in files_in(path))
        return hashlib.sha256(b"\0".join(parts)).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """At any depth, in a fixed order, without hidden ones."""
    shown = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    return sorted(path for path in shown if path.is_file())
