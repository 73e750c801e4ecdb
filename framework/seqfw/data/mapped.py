"""Flat arrays in a folder: written a block at a time, and read through a memory map."""

import mmap
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from filelock import FileLock

from seqfw.data.ragged import Array

_READS = 1000
"""A read keeps about 64 KB of each file in memory, so this many scattered ones take a few hundred megabytes."""


def write_arrays(folder: Path, blocks: Iterable[Mapping[str, Array]]) -> None:
    """Joins the blocks' arrays of each name, unless this or another process has done so."""
    draft = folder.with_suffix(".partial")
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for block in blocks:
            for name, array in block.items():
                with (draft / f"{name}.{array.dtype}").open("ab") as file:
                    array.tofile(file)
        draft.rename(folder)


class Mapped:
    """The arrays of such a folder, by name. Pages that were read are given back, so that memory stays flat."""

    def __init__(self, folder: Path) -> None:
        self._maps, self._arrays, self._reads = [], {}, 0
        for path in folder.iterdir():
            if not path.stat().st_size:  # an empty file cannot be mapped
                self._arrays[path.stem] = np.empty(0, path.suffix[1:])
                continue
            with path.open("rb") as file:
                pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            self._maps.append(pages)
            self._arrays[path.stem] = np.frombuffer(pages, path.suffix[1:])

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def note_reads(self, count: int) -> None:
        self._reads += count
        if self._reads >= _READS:
            self.release()

    def release(self) -> None:
        self._reads = 0
        for pages in self._maps if hasattr(mmap, "MADV_DONTNEED") else ():
            pages.madvise(mmap.MADV_DONTNEED)
