"""A learnt vector for each word."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus, Dropout, Lookup


class Embedding(Representation):
    class Options(plugin.Options):
        dim: int = Field(100, ge=1)
        """The vectors' width."""
        min_count: int = Field(1, ge=1)
        """Rarer words share the unknown word's vector."""
        max_words: int = Field(100_000, ge=1)
        """The commonest words are kept."""
        unknown: float = Field(0.5, ge=0)
        """In training, a word seen n times is taken for unknown with chance `unknown` / (`unknown` + n)."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the vectors."""
        scale: float = Field(0.1, gt=0)
        """The standard deviation of the first weights."""

    forgetting: Tensor

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)

        def count() -> dict[str, Tensor]:
            words = corpus.words(options.min_count, options.max_words)
            return {"keys": words.keys, "counts": words.counts}

        words = self.fitted("words", count)
        self.size = options.dim
        self.lookup = Lookup(words["keys"])
        self.table = nn.Embedding(self.lookup.size, self.size)
        nn.init.normal_(self.table.weight, std=options.scale)
        counts = torch.cat([torch.ones(1), words["counts"]])
        self.register_buffer("forgetting", options.unknown / (options.unknown + counts), persistent=False)
        self.dropout = Dropout(options.dropout)

    def forward(self, tokens: Tokens) -> Tensor:
        index = self.lookup(tokens.keys)
        if self.training and self.options.unknown:
            index = index * (torch.rand(index.shape, device=index.device) >= self.forgetting[index])
        vectors: Tensor = self.dropout(self.table(index))
        return vectors

    def facts(self) -> dict[str, Any]:
        return {"words": self.lookup.size - 1}
