"""WordPiece: the longest pieces of each word, from left to right."""

from typing import Any

import torch
from torch import Tensor, nn

from seqfw.layers.hashing import POWERS
from seqfw_plugins.hub.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.hub.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.hub.tokenizer.stream import GAP, Stored, Stream, group_sums, places_of, positions, previous
from seqfw_plugins.tokenizers.matching import MARK, marked_keys


class WordPiece(nn.Module):
    """A word of more than `limit` characters, or with a part that is no piece, is one `unknown` token.

    A piece's key is the hash of its spelling, so that unknown words differ. Runs store such keys.
    """

    powers: Tensor

    def __init__(self, pieces: Stored, limit: int, unknown: int) -> None:
        super().__init__()
        self.pieces, self.limit, self.unknown = Pieces(**pieces), limit, unknown
        self.register_buffer("powers", torch.tensor(POWERS), persistent=False)

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        opens = (stream.points >= GAP) | (previous(stream.points) >= GAP)
        marked = ~opens
        begins, sizes, _ = self.pieces(stream.points, opens, marked)
        faults = (begins & (sizes == 0)).long() * self.limit + 1
        known = group_sums(faults, opens.long().cumsum(0) - 1) <= self.limit
        begins = opens | (begins & known)
        firsts, piece = places_of(begins), begins.long().cumsum(0) - 1
        depth = (positions(piece) - firsts.gather(0, piece)).clamp(max=len(POWERS) - 1)
        keys = torch.zeros_like(firsts).scatter_add(0, piece, stream.points * self.powers.gather(0, depth))
        return stream, firsts, marked_keys(keys, marked.gather(0, firsts))

    def indexes(self, keys: Tensor) -> Tensor:
        found = self.pieces.matching.lookup(keys.flatten())
        return self.pieces.ids.gather(0, found).long().reshape(keys.shape)


def read_wordpiece(layout: dict[str, Any], special: set[int]) -> Stored:
    check_options(layout, "vocab", "unk_token", "max_input_chars_per_word", continuing_subword_prefix=(MARK,))
    if (unknown := layout["vocab"].get(layout["unk_token"])) is None:
        raise unsupported(f"WordPiece with unk_token={layout['unk_token']!r} outside its vocabulary")
    limit = layout["max_input_chars_per_word"]
    ids = {
        piece: index
        for piece, index in layout["vocab"].items()
        if piece and len(piece.removeprefix(MARK)) <= limit and index not in special
    }
    return {"kind": "wordpiece", "pieces": piece_tables(ids, unknown), "limit": limit, "unknown": unknown}
