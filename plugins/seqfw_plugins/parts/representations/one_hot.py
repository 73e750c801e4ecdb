"""One dimension for each word. It is never built densely: the next layer looks a row up."""

from typing import Any

from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.interfaces import Representation, Sparse, Tokens
from seqfw.layers import Corpus, Lookup, add_keys


class OneHot(Representation):
    class Options(plugin.Options):
        min_count: int = Field(1, ge=1)
        """Rarer words are unknown, and their vector is zero."""
        max_words: int = Field(100_000, ge=1)
        """The commonest words are kept."""

    sparse = True

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)

        def count() -> Tensor:
            return corpus.words(options.min_count, options.max_words).keys

        self.lookup = Lookup(self.fitted("keys", count, grow=lambda earlier: add_keys(earlier, count())))
        self.size = self.lookup.size

    def forward(self, tokens: Tokens) -> Sparse:
        index = self.lookup(tokens.keys).unsqueeze(-1)
        return Sparse(index, (index > 0).float())

    def facts(self) -> dict[str, Any]:
        return {"words": self.size - 1}
