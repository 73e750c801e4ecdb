"""Notes which keys of `[data]` the readers consult, so that one that the user set in vain can be refused."""

from collections import UserDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from seqfw.errors import SeqfwError

_waiting: ContextVar[set[str] | None] = ContextVar("keys of [data] that no reader has consulted", default=None)


class Watched(UserDict[str, Any]):
    def __getitem__(self, key: str) -> Any:
        note_consulted([key])
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        note_consulted([str(key)])
        return super().__contains__(key)


def note_consulted(keys: Iterable[str]) -> None:
    if waiting := _waiting.get():
        waiting.difference_update(keys)


@contextmanager
def expecting(keys: Iterable[str]) -> Iterator[None]:
    """Each key must be consulted by the end of the block, or by the first `check_consulted` in it."""
    token = _waiting.set(set(keys))
    try:
        yield
        check_consulted()
    finally:
        _waiting.reset(token)


def check_consulted() -> None:
    if waiting := _waiting.get():
        raise SeqfwError(f"--set data.{min(waiting)} has no effect: data of this format is read without it.")
