"""Holds dev examples out of the training data."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from seqfw.data.options import DataOptions

T = TypeVar("T")


def dev_size(count: int, options: DataOptions) -> int:
    return min(int(count * options.dev_share), options.max_dev)


def shuffled_split(
    items: Sequence[T], options: DataOptions, seed: int, stratum: Callable[[T], Hashable] | None = None
) -> tuple[list[T], list[T]]:
    """Holds out the same share of each stratum, and never all of one. Both parts keep the given order."""
    strata = defaultdict(list)
    for row, item in enumerate(items):
        strata[stratum(item) if stratum else None].append(row)
    share = dev_size(len(items), options) / max(len(items), 1)
    generator = random.Random(seed)
    held = set()
    for rows in strata.values():
        held.update(generator.sample(rows, min(round(len(rows) * share), len(rows) - 1)))
    return [item for row, item in enumerate(items) if row not in held], [items[row] for row in sorted(held)]


def grouped_split(
    items: Sequence[T], options: DataOptions, seed: int, group: Callable[[T], Hashable]
) -> tuple[list[T], list[T]]:
    """Holds out whole groups, such as all the translations of one source."""
    groups = list(dict.fromkeys(map(group, items)))
    share = dev_size(len(items), options) / max(len(items), 1)
    held = set(random.Random(seed).sample(groups, int(len(groups) * share)))
    return [item for item in items if group(item) not in held], [item for item in items if group(item) in held]
