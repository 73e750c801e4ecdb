"""WordPiece: the longest pieces of each word, from left to right."""

from typing import Any

import torch
from torch import Tensor, nn

from seqfw.layers.flat import places_of, previous
from seqfw_plugins.parts.tokenizers.matching import MARK
from seqfw_plugins.pretrained.tokenizer.flat import group_sums
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream


class WordPiece(nn.Module):
    """A word of more than `limit` characters, or with a part that is no piece, is one `unknown` token."""

    def __init__(self, pieces: Stored, limit: int, unknown: int) -> None:
        super().__init__()
        self.pieces, self.limit, self.unknown = Pieces(**pieces), limit, unknown

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        boundary = stream.points >= GAP
        opens = boundary | previous(boundary)
        begins, sizes, ids = self.pieces(stream.points, opens, marked=~opens)
        faults = torch.where(begins & (sizes == 0), self.limit + 1, 1)
        known = group_sums(faults, opens.long().cumsum(0) - 1) <= self.limit
        firsts = places_of(opens | (begins & known))
        return stream, firsts, torch.where(known, ids, self.unknown).gather(0, firsts)


def read_wordpiece(layout: dict[str, Any], special: set[int]) -> Stored:
    check_options(layout, "vocab", "unk_token", "max_input_chars_per_word", continuing_subword_prefix=(MARK,))
    if (unknown := layout["vocab"].get(layout["unk_token"])) is None:
        raise unsupported(f"WordPiece with unk_token={layout['unk_token']!r} outside its vocabulary")
    limit = layout["max_input_chars_per_word"]
    ids = {piece: index for piece, index in layout["vocab"].items() if piece and index not in special}
    return {"kind": "wordpiece", "pieces": piece_tables(ids, unknown), "limit": limit, "unknown": unknown}
