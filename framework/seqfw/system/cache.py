"""Where data that is too large for memory goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_folder: ContextVar[Path | None] = ContextVar("cache", default=None)


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def cache_folder() -> Path | None:
    """That of the run which is being built or trained. None stands for the system's temporary folder."""
    if folder := _folder.get():
        folder.mkdir(parents=True, exist_ok=True)
    return folder
