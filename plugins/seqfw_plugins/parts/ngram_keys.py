"""Hashes of n-grams. Runs store these keys, so the constant can never change."""

from collections.abc import Iterator

from torch import Tensor
from torch.nn import functional

NGRAM_BASE = 0x2545F4914F6CDD1D


def ngram_keys(units: Tensor, longest: int) -> Iterator[Tensor]:
    """For n from 1 to `longest`: a key for the n units from each position on, shaped as `units` is.

    Those that would reach past the end are the key of no n-gram.
    """
    keys = following = units + NGRAM_BASE  # so that padding, which is 0, counts as a unit
    yield keys
    for _ in range(1, longest):
        following = functional.pad(following, (-1, 1))
        keys = keys * NGRAM_BASE + following
        yield keys
