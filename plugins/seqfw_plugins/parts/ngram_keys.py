"""Hashes of n-grams. Runs store these keys, so the constant can never change."""

from collections.abc import Iterator

from torch import Tensor

NGRAM_BASE = 0x2545F4914F6CDD1D


def ngram_keys(units: Tensor, longest: int) -> Iterator[Tensor]:
    """For n from 1 to `longest`: [..., length - longest + 1], a key for the n units from each position on."""
    units = units + NGRAM_BASE  # so that padding, which is 0, counts as a unit
    keys = units[..., : 1 - longest or None]
    yield keys
    for n in range(1, longest):
        keys = keys * NGRAM_BASE + units[..., n : n + 1 - longest or None]
        yield keys
