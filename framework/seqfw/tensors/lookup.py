"""A hash table as tensor code."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Lookup(nn.Module):
    """Maps the i-th of some distinct int64 keys to i + 1, and any other key to 0.

    It is a perfect hash: a key's bucket holds a multiplier that sends it to a slot of its own. So a
    look-up is one probe, with no loop.
    """

    keys: Tensor
    multipliers: Tensor
    slots: Tensor

    def __init__(self, keys: Tensor) -> None:
        super().__init__()
        if len(keys.unique()) != len(keys):
            raise ValueError("A Lookup's keys must be distinct.")
        multipliers, slots = _place(keys.cpu().numpy())
        self.register_buffer("keys", torch.cat([keys.new_zeros(1), keys]), persistent=False)
        self.register_buffer("multipliers", torch.from_numpy(multipliers), persistent=False)
        self.register_buffer("slots", torch.from_numpy(slots), persistent=False)

    @property
    def size(self) -> int:
        """The number of keys, and one for the unknown."""
        return len(self.keys)

    def forward(self, keys: Tensor) -> Tensor:
        flat = keys.flatten()
        multiplier = self.multipliers.gather(0, flat % len(self.multipliers))
        index = self.slots.gather(0, flat * multiplier % len(self.slots)).long()
        return (index * (self.keys.gather(0, index) == flat)).reshape_as(keys)


def _place(keys: NDArray[np.int64]) -> tuple[NDArray[np.int16], NDArray[np.int32]]:
    buckets, size = _prime(len(keys) // 2), _prime(int(len(keys) * 1.15) + 16)
    while True:
        if placed := _try_to_place(keys, buckets, size):
            return placed
        buckets, size = _prime(buckets + 1), _prime(size + size // 8)


def _try_to_place(
    keys: NDArray[np.int64], buckets: int, size: int
) -> tuple[NDArray[np.int16], NDArray[np.int32]] | None:
    multipliers, slots = np.ones(buckets, np.int16), np.zeros(size, np.int32)
    bucket = keys % buckets
    order = np.argsort(bucket, kind="stable")
    crowd = np.bincount(bucket, minlength=buckets)[bucket[order]]
    for count in np.unique(crowd)[::-1]:  # the fullest buckets first, while there is room
        waiting = order[crowd == count].reshape(-1, count)
        for multiplier in range(1, 2000):
            wanted = keys[waiting] * multiplier % size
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
