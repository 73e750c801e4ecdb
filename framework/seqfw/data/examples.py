"""Examples that have been read once, and can be gone through again and again, at any size."""

import pickle
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Generic, TypeVar

from seqfw.system.cache import cache_folder

T = TypeVar("T")

IN_MEMORY = 40_000_000
"""Examples that take more bytes than this, by a rough count, wait on disk."""
_BLOCK = 1_000_000
_OVERHEAD = 400


def hold(examples: Iterable[T]) -> Collection[T]:
    """The examples, to go through more than once: a list or, if they are many, a stream from a temporary file."""
    if isinstance(examples, list | Spool):
        return examples
    stream = iter(examples)
    first = next(in_blocks(stream, _rough_bytes, IN_MEMORY), [])
    if not (more := list(islice(stream, 1))):
        return first
    return Spool(in_blocks(chain(first, more, stream), _rough_bytes, _BLOCK), cache_folder())


def in_blocks(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Consecutive items. A block ends with the item that brings its size to `limit`."""
    block, size = [], 0
    for item in items:
        block.append(item)
        size += size_of(item)
        if size >= limit:
            yield block
            block, size = [], 0
    if block:
        yield block


def _rough_bytes(example: object) -> int:
    values = example.values() if isinstance(example, dict) else ()
    return _OVERHEAD + sum(len(value) for value in values if isinstance(value, str))


class Spool(Generic[T]):
    """Items that wait in a temporary file in `folder`. One block is in memory at a time."""

    def __init__(self, blocks: Iterable[list[T]], folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  (it lives as long as this does)
        self._count = 0
        for block in blocks:
            self._count += len(block)
            pickle.dump(block, self._file)
        self._end = self._file.tell()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        position = 0
        while position < self._end:
            self._file.seek(position)  # another pass may have moved it
            block = pickle.load(self._file)
            position = self._file.tell()
            yield from block

    def __contains__(self, item: object) -> bool:
        return any(item == other for other in self)

    def __del__(self) -> None:
        self._file.close()
