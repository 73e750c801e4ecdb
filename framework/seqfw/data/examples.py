"""Examples that have been read once, and can be gone through again and again, at any size."""

import pickle
import tempfile
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Generic, TypeVar

from seqfw.system.cache import cache_folder

T = TypeVar("T")

IN_MEMORY = 40_000_000
"""Examples that take more bytes than this, by a rough count, wait on disk."""
_BLOCK = 1_000_000
_OVERHEAD = 400


def hold(examples: Iterable[T]) -> Collection[T]:
    """A list of them or, if they are many, a stream from a temporary file."""
    if isinstance(examples, list | _OnDisk):
        return examples
    stream = iter(examples)
    first, second = _take(stream, IN_MEMORY), _take(stream, 1)
    return _OnDisk(chain(first, second, stream)) if second else first


def _take(examples: Iterator[T], size: int) -> list[T]:
    taken = []
    for example in examples:
        taken.append(example)
        values = example.values() if isinstance(example, dict) else ()
        if (size := size - _OVERHEAD - sum(len(value) for value in values if isinstance(value, str))) <= 0:
            break
    return taken


class _OnDisk(Generic[T]):
    def __init__(self, examples: Iterator[T]) -> None:
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115  (it lives as long as this does)
        self._starts, self._count = [], 0
        while block := _take(examples, _BLOCK):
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
        return any(item == other for other in self)

    def __del__(self) -> None:
        self._file.close()
