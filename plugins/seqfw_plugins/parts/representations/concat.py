"""Several representations side by side."""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Representation, Sparse, Tokenizer, Tokens
from seqfw.layers import Corpus, Dropout, densifier


class Concat(Representation):
    class Options(plugin.Options):
        parts: list[plugin.Part] = plugin.slot("representation", ["embedding", "char-cnn"])
        """All give a vector for each token, or all give one for the text."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the joined vectors."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        self.parts = [part.create(Representation, corpus) for part in options.parts]
        by_unit = {part.per_token: part for part in self.parts}
        if len(by_unit) == 2:
            raise SeqfwError(
                f"{by_unit[False].title} gives one vector for a whole text, and {by_unit[True].title} one for "
                "each token, so they cannot be joined."
            )
        self.per_token = self.parts[0].per_token
        self.sparse = all(part.sparse for part in self.parts)
        self.branches = nn.ModuleList()
        self.sizes = []
        for part in self.parts:
            dense = densifier(part.size) if part.sparse and not self.sparse else None
            self.branches.append(nn.Sequential(part, dense) if dense else part)
            self.sizes.append(len(dense.bias) if dense else part.size)
        self.size = sum(self.sizes)
        if self.sparse:
            self.fitted("sizes", lambda: self.sizes, grow=self._check_growth)
        self.dropout = Dropout(options.dropout)

    def _check_growth(self, earlier: list[int]) -> list[int]:
        """Where one part grows, the features of those after it would move from under their weights."""
        if any(old != new for old, new in zip(earlier[:-1], self.sizes, strict=False)):
            raise SeqfwError(
                f"{self.title} joins sparse vectors, and cannot take new words. Train it anew, on all the data."
            )
        return self.sizes

    def forward(self, tokens: Tokens) -> Tensor | Sparse:
        vectors = [branch(tokens) for branch in self.branches]
        if not self.sparse:
            joined: Tensor = self.dropout(torch.cat(vectors, -1))
            return joined
        indices = [part.indices + sum(self.sizes[:number]) for number, part in enumerate(vectors)]
        return Sparse(torch.cat(indices, -1), self.dropout(torch.cat([part.values for part in vectors], -1)))

    def feature_names(self, tokens: Tokens) -> dict[int, str]:
        return {
            index + sum(self.sizes[:number]): name
            for number, part in enumerate(self.parts)
            for index, name in part.feature_names(tokens).items()
        }

    @classmethod
    def own_tokenizer(cls, part: plugin.Part) -> Tokenizer | None:
        parts: list[plugin.Part] = part.options.parts  # type: ignore[attr-defined]
        return next(filter(None, (inner.cls.own_tokenizer(inner) for inner in parts)), None)
