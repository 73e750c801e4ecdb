"""A vector for each token from its spelling, case included: a convolution, and its maximum."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import dynamic_size
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus, Dropout, KeyCounter, Lookup, add_keys

_EDGE = 0x110000
"""No code point: it stands before and after each token."""


class CharCnn(Representation):
    class Options(plugin.Options):
        dim: int = Field(96, ge=1)
        """The number of filters, which is the vectors' width."""
        character_dim: int = Field(32, ge=1)
        """The width of a character's embedding."""
        width: int = Field(3, ge=1)
        """How many characters a filter sees."""
        max_length: int = Field(16, ge=2)
        """A longer token is read by its beginning and its end."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the vectors."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)

        def count() -> Tensor:
            counter = KeyCounter()
            for block in corpus.tokenized.blocks():
                counter.add(block.characters.values.astype("int64"))
            return torch.cat([torch.tensor([_EDGE]), torch.from_numpy(counter.commonest(min_count=2)[0])])

        self.size = options.dim
        self.lookup = Lookup(self.fitted("characters", count, grow=lambda earlier: add_keys(earlier, count())))
        self.table = nn.Embedding(self.lookup.size, options.character_dim)
        self.filters = nn.Linear(options.width * options.character_dim, options.dim)
        self.dropout = Dropout(options.dropout)

    def forward(self, tokens: Tokens) -> Tensor:
        spellings, sizes = self._spellings(tokens)
        if self.training:  # each distinct token once
            marks = torch.randint(2**40, spellings.shape[1:], generator=torch.Generator().manual_seed(0))
            distinct, place = (spellings * marks.to(spellings.device)).sum(1).unique(return_inverse=True)
            first = torch.empty_like(distinct).scatter(0, place, torch.arange(len(place), device=place.device))
            vectors = self._read(spellings[first], sizes[first]).index_select(0, place)
        else:
            vectors = self._read(spellings, sizes)
        dropped: Tensor = self.dropout(vectors.unflatten(0, tokens.keys.shape))
        return dropped

    def _spellings(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """[batch × tokens, longest + width − 1] indexes of characters, between edges; and their counts."""
        limit, width = self.options.max_length, self.options.width
        whole = (tokens.ends - tokens.starts)[:, :, None]
        sizes = whole.clamp(max=limit)
        place = torch.arange(dynamic_size(sizes) + width - 1, device=sizes.device) - width // 2
        inside = (place >= 0) & (place < sizes)
        offsets = (tokens.starts[:, :, None] + place + (place >= limit // 2) * (whole - sizes)) * inside
        indexes = self.lookup(tokens.characters).gather(1, offsets.flatten(1)).reshape_as(offsets)
        return torch.where(inside, indexes, 1).flatten(0, 1), sizes.flatten(0, 1)

    def _read(self, spellings: Tensor, sizes: Tensor) -> Tensor:
        steps = spellings.shape[1] - self.options.width + 1
        # Past a token's end its last window is repeated, which leaves the maximum as it is.
        first = torch.minimum(torch.arange(steps, device=sizes.device), (sizes - 1).clamp(min=0))
        windows = first[:, :, None] + torch.arange(self.options.width, device=sizes.device)
        embedded = self.table(spellings.gather(1, windows.flatten(1)))
        # The bias is added after the maximum, which spares a second copy of the model's largest tensor.
        found = embedded.reshape(-1, steps, self.filters.in_features) @ self.filters.weight.T
        strongest: Tensor = found.max(1).values if self.training else found.amax(1)
        return (strongest + self.filters.bias).relu()

    def facts(self) -> dict[str, Any]:
        return {"characters": self.lookup.size - 2}
