"""A hash table as tensor code."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Placed = tuple[NDArray[np.int16], NDArray[np.int32]]
"""Each bucket's multiplier, and the number of the key in each slot."""


class Lookup(nn.Module):
    """Maps the i-th of some distinct int64 keys to i + 1, and any other key to 0.

    It is a perfect hash: a key's bucket holds a multiplier that sends it to a slot of its own. So a
    look-up is one probe, with no loop.

    Keys that are `hashed`, so that all their bits vary, are found with no remainder, which is the slowest step
    otherwise. That takes a node which CUDA lacks, so it does not suit the inside of a loop.
    """

    keys: Tensor
    multipliers: Tensor
    slots: Tensor

    def __init__(self, keys: Tensor, hashed: bool = False) -> None:
        super().__init__()
        if len(keys.unique()) != len(keys):
            raise ValueError("A Lookup's keys must be distinct.")
        by_bits = _place_by_bits(keys.cpu().numpy()) if hashed else None
        self.by_bits = by_bits is not None
        multipliers, slots = by_bits or _place(keys.cpu().numpy())
        self.register_buffer("keys", torch.cat([keys.new_zeros(1), keys]), persistent=False)
        self.register_buffer("multipliers", torch.from_numpy(multipliers), persistent=False)
        self.register_buffer("slots", torch.from_numpy(slots), persistent=False)

    @property
    def size(self) -> int:
        """The number of keys, and one for the unknown."""
        return len(self.keys)

    def forward(self, keys: Tensor) -> Tensor:
        return self.find(keys.flatten()).long().reshape_as(keys)

    def find(self, keys: Tensor) -> Tensor:
        """The same for one row, in int32."""
        if self.by_bits:
            product = keys * self.multipliers.gather(0, keys.bitwise_and(len(self.multipliers) - 1))
            index = self.slots.take(_high_bits(product, len(self.slots)))
        else:
            product = keys * self.multipliers.gather(0, keys % len(self.multipliers))
            index = self.slots.gather(0, product % len(self.slots))
        return index * (self.keys.gather(0, index) == keys)


def _place(keys: NDArray[np.int64]) -> Placed:
    buckets, size = _prime(len(keys) // 2), _prime(int(len(keys) * 1.15) + 16)
    while True:
        if placed := _try_to_place(keys, buckets, size, np.remainder):
            return placed
        buckets, size = _prime(buckets + 1), _prime(size + size // 8)


def _place_by_bits(keys: NDArray[np.int64]) -> Placed | None:
    """A key's low bits name its bucket, and the high bits of its product its slot."""

    def slot(products: NDArray[np.int64], size: int) -> NDArray[np.int64]:
        return _high_bits(torch.from_numpy(products), size).numpy()

    return _try_to_place(keys, 1 << (len(keys) // 3).bit_length(), int(len(keys) * 1.15) + 16, slot)


def _high_bits(values: Tensor, size: int) -> Tensor:
    """One of `size` places. Half of them are negative, and count from the end."""
    return values.div(2**63 // (size // 2) + 1, rounding_mode="trunc")


def _try_to_place(keys: NDArray[np.int64], buckets: int, size: int, slot: Callable[..., Any]) -> Placed | None:
    multipliers, slots = np.ones(buckets, np.int16), np.zeros(size, np.int32)
    bucket = keys % buckets
    order = np.argsort(bucket, kind="stable")
    crowd = np.bincount(bucket, minlength=buckets)[bucket[order]]
    for count in np.unique(crowd)[::-1]:  # the fullest buckets first, while there is room
        waiting = order[crowd == count].reshape(-1, count)
        for multiplier in range(1, 2**15, 15):
            wanted = slot(keys[waiting] * multiplier, size)
            trying = np.flatnonzero((slots[wanted] == 0).all(1))
            slots[wanted[trying]] = waiting[trying] + 1
            won = slots[wanted[trying]] == waiting[trying] + 1
            whole = won.all(1)
            slots[wanted[trying][won & ~whole[:, None]]] = 0
            multipliers[bucket[waiting[trying[whole], 0]]] = multiplier
            waiting = np.delete(waiting, trying[whole], axis=0)
            if not len(waiting):
                break
        else:
            return None
    return multipliers, slots


def _prime(least: int) -> int:
    number = max(least, 3)
    while any(number % factor == 0 for factor in range(2, int(number**0.5) + 1)):
        number += 1
    return number
