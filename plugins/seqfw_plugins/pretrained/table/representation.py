"""A token's vector from a checkpoint's pieces. They are cut by longest match, so the file needs no tokenizer of its."""

from collections.abc import Iterable
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import dynamic_size
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus
from seqfw_plugins.parts.tokenizers.matching import LongestMatch, walk
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint, CheckpointOptions
from seqfw_plugins.pretrained.table.selection import LONGEST, fit_table

_MOST_PIECES = 8
"""Of one token. The rest of it is not read."""


class Pieces(Representation):
    class Options(CheckpointOptions):
        source: Literal["table", "encoder"] = "table"
        """A piece's vector: its row of the checkpoint's table, for an encoder to read; or for a mean over a text, what
        the checkpoint's encoder makes of the piece alone, weighted by its rarity."""
        dim: int = Field(96, ge=1)
        """The vectors keep this many of their principal components."""
        max_pieces: int = Field(30_000, ge=1)
        """Those that the training texts use are kept first, and then the commonest others of their scripts."""
        frozen: bool = True
        """Leave the vectors as they are, so that the pieces which the training texts lack stay like the others."""

    has_pretrained_words = True
    table: Tensor

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        sizes, encodes = (options.max_pieces, options.dim), options.source == "encoder"
        self.stored = self.fitted("pieces", lambda: fit_table(Checkpoint.of(self.part), corpus, *sizes, encodes))
        self.matching = LongestMatch(self.stored["keys"], LONGEST)
        # Its values are those of 16 bits, so a file stores each in as many.
        table = functional.pad(self.stored["vectors"].float(), (0, 0, 1, 0))
        if options.frozen:
            self.register_buffer("table", table, persistent=False)
        else:
            self.table = nn.Parameter(table)
            self.register_load_state_dict_post_hook(_round_table)  # type: ignore[no-untyped-call]
        self.size = self.table.shape[1]

    def forward(self, tokens: Tokens) -> Tensor:
        """The sum of a token's pieces, over the root of their count. In Chinese, several tokens may share a piece."""
        pieces, number = self._cut(tokens)
        first, last = number.gather(1, tokens.starts), number.gather(1, (tokens.ends - 1).clamp(min=0))
        counts = (last - first + 1).clamp(max=_MOST_PIECES)[:, :, None]
        place = torch.arange(dynamic_size(counts), device=counts.device)
        chosen = (first[:, :, None] + place) * (place < counts)  # [batch, tokens, pieces]
        rows = pieces.gather(1, chosen.flatten(1)).reshape_as(chosen)
        return functional.embedding(rows, self.table, padding_idx=0).sum(2) / counts.float().sqrt()

    def _cut(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """Each text's pieces in order, after a 0; and for each character, its piece's place among them."""
        nothing = torch.zeros_like(tokens.folded)
        opens = nothing.scatter(1, tokens.starts, torch.ones_like(tokens.starts))
        matches = self.matching.matches(tokens.folded, opens == 0)
        sizes = self.matching.sizes(matches)
        longest = matches.gather(2, (sizes - 1).clamp(min=0)[:, :, None]).squeeze(2)
        is_space = tokens.folded <= ord(" ")
        begins = walk(sizes, functional.pad(is_space.long(), (1, 0), value=1)[:, :-1])
        number = begins.cumsum(1)
        return functional.pad(nothing, (1, 0)).scatter(1, number * begins, longest * begins), number

    def provenance(self) -> dict[str, str]:
        return {self.options.model: self.stored["commit"]} if self.stored["commit"] else {}

    def facts(self) -> dict[str, Any]:
        return {"model": self.options.model, "pieces": len(self.table) - 1, "scripts": self.stored["scripts"]}

    def characters(self) -> Iterable[str]:
        return [self.stored["characters"]]


def _round_table(pieces: Pieces, _: object) -> None:
    pieces.table.data = pieces.table.data.half().float()
