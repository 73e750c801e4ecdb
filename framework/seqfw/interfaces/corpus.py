"""A component's training text."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from seqfw.interfaces.tokenized import Tokenized
from seqfw.interfaces.tokenizer import Tokenizer
from seqfw.tensors.counting import KeyCounter


@dataclass(frozen=True)
class Words:
    """Distinct tokens, the commonest first."""

    keys: torch.Tensor
    counts: torch.Tensor
    spellings: list[str]


@dataclass(frozen=True)
class Corpus:
    """Texts and their tokenizer. Nothing is read until it is used, so it is free where a run is opened."""

    texts: Iterable[str]
    tokenizer: Tokenizer

    @cached_property
    def tokenized(self) -> Tokenized:
        return Tokenized.of(self.texts, self.tokenizer)

    def words(self, min_count: int = 1, max_size: int | None = None) -> Words:
        counter = KeyCounter()
        for block in self.tokenized.blocks():
            counter.add(block.keys.values)
        keys, counts = counter.commonest(min_count, max_size)
        spellings: dict[int, str] = {}
        unspelt = keys
        for block in self.tokenized.blocks():
            found, _, first = np.intersect1d(unspelt, block.keys.values, return_indices=True)
            spellings.update(zip(found.tolist(), block.spellings(first), strict=True))
            unspelt = np.setdiff1d(unspelt, found)
        return Words(torch.from_numpy(keys), torch.from_numpy(counts), [spellings[key] for key in keys.tolist()])
