"""The tokens that a model can generate, and how they are spelt out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.data.ragged import Ragged
from seqfw.errors import SeqfwError
from seqfw.interfaces.attention import MASKED
from seqfw.interfaces.component import Component
from seqfw.interfaces.corpus import Corpus
from seqfw.interfaces.tokenized import Tokenized
from seqfw.tensors.counting import add_counts
from seqfw.tensors.hashing import word_keys
from seqfw.tensors.lookup import Lookup


class Vocabulary(nn.Module):
    """Counts the corpus when `owner` is built. With `backward`, running text is read from its end."""

    UNKNOWN = 0
    """Also the padding. It is never generated."""
    BOUNDARY = 1
    """Comes before and after each text. In running text, it is the line end."""
    counts: Tensor
    forbidden: Tensor

    def __init__(
        self, owner: Component, corpus: Corpus, max_size: int, *, line_ends: bool = False, backward: bool = False
    ) -> None:
        super().__init__()
        self.corpus, self.backward = corpus, backward
        counted = owner.fitted(
            "vocabulary",
            lambda: _count(corpus, max_size, line_ends),
            grow=lambda earlier: _grown(earlier, _count(corpus, max_size, line_ends)),
        )
        self.lookup = Lookup(counted["keys"])
        self.size = self.lookup.size
        spellings: list[str] = ["", "\n" if line_ends else "", *counted["spellings"]]
        # Each token twice: as it stands after another, and as it stands first in a line.
        self.strings = spellings + [spelling.lstrip(" ") or spelling for spelling in spellings]
        self.register_buffer("counts", counted["counts"], persistent=False)
        self.register_buffer("forbidden", (torch.arange(self.size) == self.UNKNOWN) * MASKED, persistent=False)

    def forward(self, keys: Tensor) -> Tensor:
        """A tokenizer's keys → indexes."""
        indexes: Tensor = self.lookup(keys)
        return indexes

    def pieces(self, tokens: Tensor, opening: Tensor) -> Tensor:
        """[batch, steps] Indexes into `strings`. Where `opening` [batch] is true, no space comes first."""
        return tokens + self.size * torch.cat([opening[:, None], tokens[:, :-1] == self.BOUNDARY], 1)

    def encode(self, texts: Tokenized) -> Ragged:
        keys = (torch.from_numpy(block.keys.values).to(self.counts.device) for block in texts.blocks())
        return Ragged(np.concatenate([self(block).int().cpu().numpy() for block in keys]), texts.keys.offsets)

    def stream(self, texts: Iterable[str] | None = None) -> Tensor:
        """The texts, by default the corpus's, as one run of indexes with a boundary around each."""
        rows = self.encode(self.corpus.tokenized if texts is None else Tokenized.of(texts, self.corpus.tokenizer))
        stream = torch.from_numpy(np.insert(rows.values, rows.offsets, self.BOUNDARY))
        return stream.flip(0) if self.backward else stream


def _grown(earlier: dict[str, Any], counted: dict[str, Any]) -> dict[str, Any]:
    """The keys begin at the boundary, the counts before it at the unknown token, and the spellings after it."""
    keys, counts = add_counts(earlier["keys"], earlier["counts"][1:], counted["keys"], counted["counts"][1:])
    added = ~torch.isin(counted["keys"][1:], earlier["keys"])
    spellings = [spelling for spelling, is_new in zip(counted["spellings"], added, strict=True) if is_new]
    return {
        "keys": keys,
        "counts": torch.cat([counted["counts"][:1], counts]),
        "spellings": earlier["spellings"] + spellings,
    }


def _count(corpus: Corpus, max_size: int, line_ends: bool) -> dict[str, Any]:
    words, texts = corpus.words(max_size=max_size), corpus.tokenized
    boundary = word_keys(["\n"]) if line_ends else torch.tensor([-1])
    kept = (words.keys != boundary).nonzero()[:, 0]
    if not len(kept):
        raise SeqfwError("The training text has no tokens, so there is nothing to learn.")
    keys = torch.cat([boundary, words.keys[kept]])
    lookup = Lookup(keys)
    counts = np.zeros(len(keys) + 1, np.int64)
    votes, spaced = np.zeros(len(counts)), 0.0
    for block in texts.blocks():
        indexes = lookup(torch.from_numpy(block.keys.values)).numpy()
        counts += np.bincount(indexes, minlength=len(counts))
        inner = np.roll(indexes != Vocabulary.BOUNDARY, 1)
        inner[block.keys.offsets[:-1][block.lengths > 0]] = False
        gaps = (block.starts > np.roll(block.ends, 1))[inner]
        votes += np.bincount(indexes[inner], 2.0 * gaps - 1, len(counts))
        spaced += gaps.sum() - 0.3 * len(gaps)
    counts[Vocabulary.BOUNDARY] += len(texts)
    # A token is spelt with a space if it mostly follows one. With no evidence, it does as others do.
    votes += spaced > 0
    spellings = [" " * bool(vote > 0) + words.spellings[i] for i, vote in zip(kept.tolist(), votes[2:], strict=True)]
    return {"keys": keys, "counts": torch.from_numpy(counts), "spellings": spellings}
