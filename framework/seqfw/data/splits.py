"""Holds examples out of the training data, as a dev split or as folds. Equal texts always stay on one side."""

import random
import unicodedata
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from hashlib import blake2b
from typing import TypeVar

import numpy as np

from seqfw.data.examples import hold
from seqfw.data.options import DataOptions
from seqfw.data.ragged import Array

T = TypeVar("T")

FEWEST_SCORED = 20
"""No score is given from fewer different examples."""


def text_key(texts: Iterable[object]) -> int:
    """The same, in every process, for texts that differ only in case, spaces and normal form. It fits an int64."""
    folded = unicodedata.normalize("NFKC", "\0".join(map(str, texts))).casefold()
    content = "".join(folded.split()).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(content, digest_size=8).digest(), "little", signed=True)


def is_handful(examples: Iterable[object]) -> bool:
    """Whether they are too few for a score. Copies count once."""
    keys = set()
    for example in examples:
        keys.add(text_key([_content(example)]))
        if len(keys) >= FEWEST_SCORED:
            return False
    return True


def grouped_split(
    items: Iterable[T],
    options: DataOptions,
    seed: int,
    group: Callable[[T], Hashable],
    stratum: Callable[[T], Hashable] | None = None,
    *,
    for_score: bool = True,
) -> tuple[Collection[T], list[T]]:
    """Holds out whole groups: the same share of each stratum, and never all of one.

    A handful gives no score, so `for_score` holds out none instead. Groups are compared by their `text_key`. Both
    parts keep the given order.
    """
    items = hold(items)
    if not (size := options.dev_size(len(items))):
        return items, []
    keys, strata = array("q"), array("q")
    numbers: dict[Hashable, int] = {}
    for item in items:
        keys.append(text_key([group(item)]))
        strata.append(numbers.setdefault(stratum(item) if stratum else None, len(numbers)))
    rows = set(_held_rows(np.asarray(keys), np.asarray(strata), size, options.max_dev, seed).tolist())
    held = [item for row, item in enumerate(items) if row in rows]
    if for_score and is_handful(held):
        return items, []
    return hold(item for row, item in enumerate(items) if row not in rows), held


def grouped_folds(groups: Array, count: int, seed: int, strata: Array | None = None) -> list[Array]:
    """The rows of each fold. Rows with equal `groups` share one, and each stratum is spread over all."""
    _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(np.argsort(firsts))
    if strata is not None:
        order = order[np.argsort(strata[firsts[order]], kind="stable")]
    fold_of_row = (np.argsort(order) % count)[group_of_row]
    return [np.flatnonzero(fold_of_row == fold) for fold in range(min(count, len(firsts)))]


def _held_rows(keys: Array, strata: Array, size: int, most: int, seed: int) -> Array:
    """About `size` rows. A group belongs to the stratum of its first row."""
    _, firsts, group_of_row, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    by_stratum = np.lexsort((firsts, strata[firsts]))
    generator, drawn = random.Random(seed), []
    for groups in np.split(by_stratum, np.cumsum(np.bincount(strata[firsts]))[:-1]):
        count = round(len(groups) * (size / len(keys)))
        drawn.append(groups[generator.sample(range(len(groups)), count)])
    # A text with very many copies would be most of the score, so the largest groups are the first to stay.
    chosen = np.concatenate(drawn)
    chosen = chosen[np.argsort(sizes[chosen], kind="stable")]
    is_held = np.zeros(len(firsts), bool)
    is_held[chosen[sizes[chosen].cumsum() <= min(2 * size, most)]] = True
    for lost in np.setdiff1d(strata, strata[~is_held[group_of_row]]):
        is_held[group_of_row[np.argmax(strata == lost)]] = False
    return np.flatnonzero(is_held[group_of_row])


def _content(item: object) -> str:
    strings = [value for value in item.values() if isinstance(value, str)] if isinstance(item, Mapping) else []
    return "\0".join(strings) if strings else repr(item)
