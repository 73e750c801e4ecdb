"""Holds dev examples out of the training data."""

import random
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar

from seqfw.data.examples import hold
from seqfw.data.options import DataOptions

T = TypeVar("T")


def dev_size(count: int, options: DataOptions) -> int:
    return min(int(count * options.dev_share), options.max_dev)


def shuffled_split(
    items: Iterable[T], options: DataOptions, seed: int, stratum: Callable[[T], Hashable] | None = None
) -> tuple[Collection[T], list[T]]:
    """Holds out the same share of each stratum, and never all of one. Both parts keep the given order."""
    items = hold(items)
    strata: dict[Hashable, array[int]] = defaultdict(lambda: array("q"))
    for row, item in enumerate(items):
        strata[stratum(item) if stratum else None].append(row)
    share = dev_size(len(items), options) / max(len(items), 1)
    generator = random.Random(seed)
    held = set()
    for rows in strata.values():
        held.update(generator.sample(rows, min(round(len(rows) * share), len(rows) - 1)))
    return split_off(items, held)


def grouped_split(
    items: Iterable[T], options: DataOptions, seed: int, group: Callable[[T], Hashable]
) -> tuple[Collection[T], list[T]]:
    """Holds out whole groups, such as all the translations of one source."""
    items = hold(items)
    groups = list(dict.fromkeys(hash(group(item)) for item in items))
    share = dev_size(len(items), options) / max(len(items), 1)
    held = set(random.Random(seed).sample(groups, int(len(groups) * share)))
    return split_off(items, {row for row, item in enumerate(items) if hash(group(item)) in held})


def split_off(items: Collection[T], rows: Collection[int]) -> tuple[Collection[T], list[T]]:
    """The items that are not at those rows, and those that are."""
    if not rows:
        return items, []
    kept = hold(item for row, item in enumerate(items) if row not in rows)
    return kept, [item for row, item in enumerate(items) if row in rows]
