"""A vector for each token from its spelling, case included: a convolution, and its maximum."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.control import dynamic_size
from seqfw.data import Array
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import CodePointTable, Corpus, Dropout, KeyCounter, add_keys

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
        characters = self.fitted("characters", count, grow=lambda earlier: add_keys(earlier, count()))
        self.indexes = _numbered(characters[1:].numpy())
        self.table = nn.Embedding(len(characters) + 1, options.character_dim)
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
        dropped: Tensor = self.dropout(vectors.reshape(*tokens.keys.shape, self.size))
        return dropped

    def _spellings(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """[batch × tokens, max_length + width − 1] indexes of characters, between edges; and their counts."""
        limit, width = self.options.max_length, self.options.width
        starts, ends = tokens.starts[:, :, None], tokens.ends[:, :, None]
        sizes = (ends - starts).clamp(max=limit)
        place = torch.arange(limit + width - 1, device=sizes.device) - width // 2
        offsets = torch.where(place < limit // 2, starts, ends - sizes) + (place + 1)
        inside = torch.where(place < 0, limit, place) < sizes
        [indexes] = self.indexes(tokens.characters, "index")
        after_edge = functional.pad(indexes, (1, 0), value=1)
        spellings = after_edge.gather(1, (offsets * inside).flatten(1))
        return spellings.reshape(-1, limit + width - 1), sizes.reshape(-1, 1)

    def _read(self, spellings: Tensor, sizes: Tensor) -> Tensor:
        """The filters see one window for each character, and none of the padding, which is most of `spellings`."""
        counts, device = sizes.clamp(min=1), sizes.device
        firsts = (torch.arange(spellings.shape[1], device=device) < counts).flatten().nonzero()
        windows = spellings.take(firsts + torch.arange(self.options.width, device=device))
        found = self.table(windows).flatten(1) @ self.filters.weight.T
        # A short token's first window is repeated, which leaves the maximum as it is.
        back = torch.minimum(torch.arange(1, dynamic_size(counts) + 1, device=device), counts)
        by_token = functional.embedding(counts.cumsum(0) - back, found)
        strongest: Tensor = by_token.max(1).values if self.training else by_token.amax(1)
        return (strongest + self.filters.bias).relu()

    def facts(self) -> dict[str, Any]:
        return {"characters": self.table.num_embeddings - 2}


def _numbered(points: Array) -> CodePointTable:
    """Each code point's row of the embedding. Row 0 is for all others, and row 1 for the edge."""
    planes = (points.max(initial=0) + 1) // CodePointTable.SIZE + 1
    indexes = np.zeros(planes * CodePointTable.SIZE, np.int32)
    indexes[points] = np.arange(len(points)) + 2
    return CodePointTable(CodePointTable.paged(index=indexes))
