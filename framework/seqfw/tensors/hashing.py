"""Hashes of tokens. Runs store these keys, so the constants can never change."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seqfw.data.ragged import flat_code_points

# Arithmetic wraps around at 64 bits, in PyTorch and in onnxruntime alike.
_BASE = 0x9E3779B97F4A7C15

POWERS = np.array([pow(_BASE, n + 1, 2**64) for n in range(256)], np.uint64).view(np.int64)
"""A token's key is the sum of its code points times these. Later characters share the last one.

Add such terms with `cumsum`. On CUDA, onnxruntime's `sum` and `scatter_add` treat int64 as floating point: the first is
exact only below 2⁵³, and the second only from 0 to 2⁵³.
"""


def word_keys(words: Sequence[str]) -> Tensor:
    """The keys that the built-in tokenizers give to tokens with these (folded, non-empty) spellings."""
    lengths = np.array([len(word) for word in words], np.int64)
    starts = lengths.cumsum() - lengths
    position = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    terms = flat_code_points("".join(words)) * POWERS[position.clip(max=len(POWERS) - 1)]
    return torch.from_numpy(np.add.reduceat(terms, starts))
