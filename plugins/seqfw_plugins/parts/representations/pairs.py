"""A learnt vector for each token together with the next. In Chinese, such a pair is often a word."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus, KeyCounter, Lookup, add_keys
from seqfw_plugins.parts.ngram_keys import NGRAM_BASE


class Pairs(Representation):
    class Options(plugin.Options):
        dim: int = Field(32, ge=1)
        """The vectors' width."""
        min_count: int = Field(3, ge=1)
        """Rarer pairs share one vector."""
        max_pairs: int = Field(20_000, ge=1)
        """The commonest pairs are kept."""
        unknown: float = Field(0.25, ge=0, lt=1)
        """In training, the chance that a pair is taken for a rare one."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)

        def count() -> Tensor:
            counter = KeyCounter()
            for _, tokens in corpus.tokenized.chunks():
                counter.add(_keys(tokens)[tokens.mask].numpy())
            return torch.from_numpy(counter.commonest(options.min_count, options.max_pairs)[0])

        self.size = options.dim
        self.lookup = Lookup(self.fitted("pairs", count, grow=lambda earlier: add_keys(earlier, count())))
        self.table = nn.Embedding(self.lookup.size, self.size)
        nn.init.normal_(self.table.weight, std=0.1)

    def forward(self, tokens: Tokens) -> Tensor:
        index = self.lookup(_keys(tokens))
        if self.training:
            index = index * (torch.rand(index.shape, device=index.device) >= self.options.unknown)
        vectors: Tensor = self.table(index)
        return vectors

    def facts(self) -> dict[str, Any]:
        return {"pairs": self.lookup.size - 1}


def _keys(tokens: Tokens) -> Tensor:
    return tokens.keys * NGRAM_BASE + functional.pad(tokens.keys, (0, 1))[:, 1:]
