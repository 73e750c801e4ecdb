"""Finds a text's word or character n-grams in a vocabulary, and counts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from seqfw.interfaces import Tokens
from seqfw.layers import Corpus, KeyCounter
from seqfw_plugins.parts.joined import Joined, Row
from seqfw_plugins.parts.ngram_keys import ngram_keys

_SPACE = ord(" ")


@dataclass(frozen=True)
class Ngrams:
    unit: Literal["words", "characters"]
    shortest: int
    longest: int
    marks: bool

    @property
    def orders(self) -> int:
        return self.longest - self.shortest + 1

    def keys(self, tokens: Tokens | Joined) -> Tensor:
        """[batch, orders, starts], with no batch axis if `Joined`.

        Those that reach into the padding are in no vocabulary, so none needs a mask.
        """
        orders = self._orders(self._padded(tokens).unsqueeze(-2))
        return torch.cat(orders, -2)[..., : 1 - self.longest or None]

    def row(self, joined: Joined) -> Row:
        return joined.words if self.unit == "words" else joined.characters

    def row_keys(self, joined: Joined) -> list[Tensor]:
        """For each order, [places] the keys along `row`."""
        return self._orders(self._marked(self.row(joined).units))

    def own_keys(self, tokens: Tokens | Joined, within_words: bool = False) -> Tensor:
        """As `keys`, with 0 for those that are no n-gram of the text."""
        found = self.keys(tokens)
        return found * torch.stack([order[..., : found.shape[-1]] for order in self._whole(tokens, within_words)], -2)

    def count_documents(
        self, corpus: Corpus, min_documents: int, max_size: int, within_words: bool = False
    ) -> dict[str, Tensor]:
        """`within_words` leaves out the n-grams of characters that have a space inside."""
        counter = KeyCounter()
        for _, tokens in corpus.tokenized.chunks():
            keys = self.own_keys(tokens, within_words).flatten(1).numpy()
            keys.sort(1)
            keys[:, 1:] *= keys[:, 1:] != keys[:, :-1]
            counter.add(keys[keys != 0])
        keys, counts = counter.commonest(min_documents, max_size)
        return {"keys": torch.from_numpy(keys), "documents": torch.from_numpy(counts).int()}

    def spellings(self, tokens: Tokens) -> list[str]:
        """What each of `keys` stands for, in a batch of one text."""
        text = "".join(map(chr, tokens.folded[0].tolist()))
        spans = zip(tokens.starts[0].tolist(), tokens.ends[0].tolist(), strict=True)
        units = [text[start:end] for start, end in spans] if self.unit == "words" else list(text.replace(" ", "␣"))
        units = ["^", *units, *"$" * self.longest]
        joint = " " if self.unit == "words" else ""
        orders = range(self.shortest, self.longest + 1)
        return [joint.join(units[i : i + n]) for n in orders for i in range(len(units) - self.longest + 1)]

    def _orders(self, units: Tensor) -> list[Tensor]:
        return list(ngram_keys(units, self.longest))[self.shortest - 1 :]

    def _padded(self, tokens: Tokens | Joined) -> Tensor:
        if isinstance(tokens, Joined):
            return self._marked(functional.pad(self.row(tokens).units, (0, self.longest - 1)))
        return self._marked(functional.pad(tokens.keys if self.unit == "words" else tokens.folded, (1, self.longest)))

    def _marked(self, units: Tensor) -> Tensor:
        """The mark at a text's start and end is the padding itself, which for characters reads as a space."""
        return units.clamp(min=_SPACE) if self.marks and self.unit == "characters" else units

    def _whole(self, tokens: Tokens | Joined, within_words: bool) -> Iterator[Tensor]:
        """For each order: true at the n-grams that are the same however far the text is padded."""
        units = self._padded(tokens)
        gap = units == (_SPACE if self.marks and self.unit == "characters" else 0)
        for n in range(self.shortest, self.longest + 1):
            if within_words and self.unit == "characters" and n > 2:
                yield _none(units[..., 1:-1] <= _SPACE, n - 2) & _none(units == 0, n)
            elif self.marks and n > 1:
                yield _none(gap[..., 1:] & gap[..., :-1], n - 1)
            else:
                yield _none(gap, n)


def _none(flags: Tensor, n: int) -> Tensor:
    """[..., length - n + 1] Whether none is true of the n flags from each place on."""
    return ~reduce(torch.logical_or, (flags[..., i : i + 1 - n or None] for i in range(n)))


def tally(indices: Tensor, size: int, counted: bool) -> tuple[Tensor, Tensor]:
    """[batch, orders, starts] indices below `size` → [batch, n-grams] indices and values.

    Equal indices become neighbours. The first of them gets their count (or 1), and the others get 0.
    """
    together = 63 // size.bit_length()
    groups = [indices[:, order : order + together] for order in range(0, indices.shape[1], together)]
    indices = torch.cat([_sort_starts(group, size).flatten(1) for group in groups], 1)
    first = indices != functional.pad(indices, (1, -1))
    if not counted:
        return indices, first.float()
    run = (first.long().cumsum(1) - 1).clamp(min=0)
    ones = torch.ones_like(indices, dtype=torch.float32)
    return indices, torch.zeros_like(ones).scatter_add(1, run, ones).gather(1, run) * first


def _sort_starts(indices: Tensor, size: int) -> Tensor:
    """Equal n-grams begin with equal shorter ones, so one sort serves all orders, as in a dictionary.

    A start's indices are the digits of its rank, which must fit in 63 bits.
    """
    digits = torch.tensor([[size**power] for power in reversed(range(indices.shape[1]))], device=indices.device)
    ranks = (indices * digits).cumsum(1)[:, -1:]  # on CUDA, a plain sum is exact only to 53 bits
    return indices.gather(2, ranks.argsort(2, descending=True).expand_as(indices))
