"""Examples that have been read once, and can be gone through again and again, at any size."""

import pickle
import tempfile
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

from seqfw.system.cache import cache_folder

T = TypeVar("T")

IN_MEMORY = 100_000
"""More examples than this wait on disk."""
_BLOCK = 4096


def hold(examples: Iterable[T]) -> Collection[T]:
    """A list of them or, if they are many, a stream from a temporary file."""
    if isinstance(examples, list | _OnDisk):
        return examples
    stream = iter(examples)
    first = list(islice(stream, IN_MEMORY + 1))
    return first if len(first) <= IN_MEMORY else _OnDisk(chain(first, stream))


class _OnDisk(Generic[T]):
    def __init__(self, examples: Iterator[T]) -> None:
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115  (it lives as long as this does)
        self._starts, self._count = [], 0
        while block := list(islice(examples, _BLOCK)):
            self._starts.append(self._file.tell())
            self._count += len(block)
            pickle.dump(block, self._file)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)  # another pass may have moved it
            yield from pickle.load(self._file)

    def __contains__(self, item: object) -> bool:
        return item in iter(self)

    def __del__(self) -> None:
        self._file.close()
