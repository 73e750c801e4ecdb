"""Writes files so that a reader sees the old content or the new, and never a part."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from seqfw.errors import SeqfwError, WriteError
from seqfw.system import layout

Inputs = Iterable[str | PathLike[str] | None]
"""What a command reads: files, folders of data and runs. None stands for one that was not given."""


@contextmanager
def replacing(path: Path, inputs: Inputs = ()) -> Iterator[Path]:
    """The way to write an output. Yields a path to write to, which becomes `path` if the block ends without an error.

    It refuses what `check_output` does. A file that was there keeps its mode, and a link's target is written.
    """
    check_output(path, inputs)
    with drafting(_followed(path) if path.is_symlink() else path, path.name) as draft:
        yield draft


def check_output(path: Path, inputs: Inputs = ()) -> None:
    """Refuses, before any long work, an output that cannot be written or would replace an input or a run's file."""
    target = _followed(path)
    if path.exists() and not path.is_file():
        raise SeqfwError(f"{path} is a folder or a device. Give the name of a file to write.")
    if layout.belongs_to_a_run(target):
        raise SeqfwError(f"{path} belongs to the run that it is in. Give the file another name.")
    if path.exists():
        for given in map(Path, filter(None, inputs)):
            if any(file.exists() and file.samefile(path) for file in _read_from(given)):
                kind = "run" if (given / layout.MANIFEST).is_file() else "folder"
                role = f"belongs to the {kind} {given}, which is an input" if given.is_dir() else "is an input"
                raise SeqfwError(f"{path} {role}, and would be lost. Give the output another name.")
        if not os.access(path, os.W_OK):
            raise WriteError(path, "it is read-only")
    check_writable(target if path.is_symlink() else path)


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def _read_from(given: Path) -> list[Path]:
    """A folder stands for all that it holds, and a run for its own files and the data that it learnt from."""
    if str(given) == "-":
        return [Path("/dev/stdin")]
    if not given.is_dir():
        return [given]
    manifests = [given / place / layout.MANIFEST for place in ("", layout.NEXT, layout.READY)]
    if not (manifests := [path for path in manifests if path.is_file()]):
        return files_in(given)
    found = [given / name for name in layout.FILES]
    for manifest in manifests:
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # opening the run reports the damage
            items = [item for part in json.loads(manifest.read_bytes())["data"].values() for item in part]
            for data in (layout.data_path(given, item["path"]) for item in items):
                found += files_in(data) if data.is_dir() else [data]
    return found


@contextmanager
def drafting(path: Path, name: str | None = None) -> Iterator[Path]:
    """As `replacing`, for a run's own files: nothing is refused, and a link is replaced. `name` is the draft's."""
    with scratch_beside(path) as scratch:
        scratch.mkdir()
        draft = scratch / (name or path.name)
        draft.touch()
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            old = path.stat()
            with suppress(PermissionError, AttributeError):  # not every user may, and Windows has no owners
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
            draft.chmod(old.st_mode)
        draft.replace(path)


def check_writable(path: Path) -> None:
    """For an output that is written only after long work."""
    with scratch_beside(path):
        pass


@contextmanager
def scratch_beside(output: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `output`. A failure to write names the output. A killed process's goes."""
    from filelock import FileLock

    home = output if output.is_dir() else output.absolute().parent
    try:
        home.mkdir(parents=True, exist_ok=True)
        remove_dead_scratch(home)
        folder = tempfile.TemporaryDirectory(prefix=".seqfw-", dir=home, ignore_cleanup_errors=True)
        with folder as scratch, FileLock(Path(scratch, "owner")):
            Path(scratch, "taken").touch()
            try:
                yield Path(scratch, "draft")
            except WriteError as error:
                if not error.path.is_relative_to(scratch):
                    raise
                raise WriteError(output, error.reason) from None
    except OSError as error:
        if error.filename and not str(error.filename).startswith(str(home)) and not home.is_relative_to(error.filename):
            raise
        raise WriteError(output, error.strerror or str(error)) from None


def remove_dead_scratch(home: Path) -> None:
    from filelock import FileLock, Timeout

    for taken in list(home.glob(".seqfw-*/taken")):
        with suppress(Timeout, OSError), FileLock(taken.with_name("owner")).acquire(blocking=False):
            shutil.rmtree(taken.parent)


def write(path: Path, content: bytes | str) -> None:
    """One of a run's own files."""
    with drafting(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def digest(path: Path) -> str:
    """Of a file; or of the names and contents of those in a folder."""
    import hashlib  # which loads OpenSSL

    if path.is_dir():
        parts = (os.fsencode(file.relative_to(path).as_posix() + digest(file)) for file in files_in(path))
        return hashlib.sha256(b"\0".join(parts)).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """At any depth, in a fixed order, without hidden ones."""
    shown = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    return sorted(path for path in shown if path.is_file())
