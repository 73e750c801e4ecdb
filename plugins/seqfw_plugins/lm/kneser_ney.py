"""Counts and discounts n-grams, in arrays (Chen and Goodman 1998)."""

import numpy as np
import torch
from torch import Tensor

from seqfw.data import Array
from seqfw.layers import POWERS


def history_keys(history: Tensor) -> Tensor:
    """[rows, n] tokens, the latest first → keys of the first 1, 2, … n of them. No history holds -1."""
    return ((history + 2) * torch.tensor(POWERS[: history.shape[1]], device=history.device)).cumsum(1)


def count_ngrams(stream: Tensor, size: int, order: int) -> dict[str, Tensor]:
    """The model as a sparse table: history i has the `tokens` and `shares` from `offsets[i]` on, sorted by
    token. History 0 is any that was not seen."""
    tokens = stream.numpy().astype(np.int64)
    # grams[n][i] numbers the n + 1 tokens from position i on, in their sorted order.
    grams, firsts = [tokens], [np.arange(size)]
    for n in range(1, min(order, len(tokens))):
        _, first, numbers = np.unique(grams[-1][:-1] * size + tokens[n:], return_index=True, return_inverse=True)
        grams.append(numbers.astype(np.int64))
        firsts.append(first)

    def counts(n: int) -> Array:
        """Below the highest order, how many different tokens come before an n-gram."""
        seen = grams[n] if n == len(grams) - 1 else grams[n][firsts[n + 1] + 1]
        return np.bincount(seen, minlength=len(firsts[n])).clip(min=min(n, 1))

    kept, freed = _discounted(counts(0))
    table = {"unigrams": [(kept + freed.sum() / size) / (kept + freed).sum()], "backoffs": [np.ones(1)]}
    table |= {"histories": [], "offsets": [np.zeros(2, np.int64)], "tokens": [], "shares": []}
    for n in range(1, len(grams)):
        first = firsts[n]
        kept, freed = _discounted(counts(n))
        _, starts, sizes = np.unique(grams[n - 1][first], return_index=True, return_counts=True)
        totals = np.add.reduceat(kept + freed, starts)
        history = torch.from_numpy(tokens[first[starts, None] + np.arange(n)[::-1]])
        table["histories"].append(history_keys(history)[:, -1].numpy().copy())
        table["backoffs"].append(np.add.reduceat(freed, starts) / totals)
        table["offsets"].append(table["offsets"][-1][-1] + sizes.cumsum())
        table["tokens"].append(tokens[first + n])
        table["shares"].append(kept / totals.repeat(sizes))
    types = {"histories": np.int64, "offsets": np.int32, "tokens": np.int32}
    return {
        name: torch.from_numpy(np.concatenate(parts).astype(types.get(name, np.float32)))
        for name, parts in table.items()
    }


def _discounted(counts: Array) -> tuple[Array, Array]:
    """What each count keeps, and what it gives up to shorter histories."""
    n = np.bincount(counts.clip(max=5), minlength=6)  # how many n-grams have each count
    k = np.arange(1, 4)
    estimated = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4] if n[1:5].all() else k / 2
    discounts = np.r_[0, np.where(estimated > 0, estimated, k / 2)][counts.clip(max=3)]
    return counts - discounts, discounts
