"""Counts how often words occur near each other."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from seqfw.data import Array
from seqfw.interfaces import Stream
from seqfw_plugins.parts.compiled import kernel

CELL = np.dtype([("row", np.int32), ("column", np.int32), ("count", np.float32)])

_GROUP = 200_000
"""The positions that one task counts around."""

_LINE_END = Stream.LINE_END  # numba reads a global, and no class's attribute


def cooccurrences(stream: Array, words: int, window: int, threads: int) -> Array:
    """The `CELL`s that are not 0. Two words on a line, d apart, add 1 / d to each of their two cells.

    One row at a time is counted into a dense vector, from its word's positions, so there is no hash table.
    """
    tokens = np.r_[np.int32(_LINE_END), stream[stream != Stream.RARE], np.int32(_LINE_END)]
    counts = np.bincount(tokens[tokens >= 0], minlength=words)
    starts = np.r_[0, counts.cumsum()]
    positions = np.empty(starts[-1], np.min_scalar_type(-len(tokens)))
    _sort_positions(tokens, starts[:-1].copy(), positions)
    bounds = np.unique(np.r_[0, np.searchsorted(starts, np.arange(0, starts[-1], _GROUP)), words])

    def count(first: int, last: int) -> bytes:
        cells = np.empty(np.minimum(counts[first:last] * 2 * window, words).sum(), CELL)
        size = _count_rows(tokens, positions, starts, first, last, window, np.zeros(words), cells)
        return cells[:size].tobytes()

    found = bytearray()  # it grows in place, where joining arrays would double them
    with ThreadPoolExecutor(threads) as pool:
        for part in pool.map(count, bounds[:-1], bounds[1:]):
            found += part
    return np.frombuffer(found, CELL)


@kernel
def _sort_positions(tokens: Array, free: Array, positions: Array) -> None:
    for place in range(len(tokens)):
        if tokens[place] >= 0:
            positions[free[tokens[place]]] = place
            free[tokens[place]] += 1


@kernel
def _count_rows(
    tokens: Array, positions: Array, starts: Array, first: int, last: int, window: int, dense: Array, cells: Array
) -> int:
    size = 0
    for row in range(first, last):
        begun = size
        for place in positions[starts[row] : starts[row + 1]]:
            for side in (-1, 1):
                for distance in range(1, window + 1):
                    column = tokens[place + side * distance]
                    if column == _LINE_END:
                        break
                    if dense[column] == 0:
                        cells[size].row, cells[size].column = row, column
                        size += 1
                    dense[column] += 1 / distance
        for cell in cells[begun:size]:
            cell.count, dense[cell.column] = dense[cell.column], 0
    return size
