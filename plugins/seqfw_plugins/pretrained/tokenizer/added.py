"""Added tokens: spellings that are cut out of the text whole, before it is split into words."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import last_chosen, positions, previous
from seqfw_plugins.pretrained.tokenizer.characters import space_table
from seqfw_plugins.pretrained.tokenizer.flat import following, next_chosen
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported
from seqfw_plugins.pretrained.tokenizer.stream import ADDED, OPEN, Stored, Stream


class AddedTokens(nn.Module):
    """Shortens each match to one boundary."""

    def __init__(self, pieces: Stored) -> None:
        super().__init__()
        self.pieces = Pieces(**pieces)

    def forward(self, stream: Stream) -> Stream:
        begins, sizes, ids = self.pieces(stream.points, stream.points == OPEN)
        ends = stream.ends.gather(0, positions(sizes) + (sizes - 1).clamp(min=0))
        return stream._replace(ends=ends).put(sizes > 0, ids + ADDED).keep(begins)


class AddedSpaces(nn.Module):
    """Added tokens take in the white space on their left or right. If they `widen`, so do their offsets."""

    left: Tensor
    right: Tensor

    def __init__(self, table: dict[str, Tensor], left: Tensor, right: Tensor, widen: bool) -> None:
        super().__init__()
        self.table, self.widen = CodePointTable(table), widen
        self.register_buffer("left", left, persistent=False)  # both are by id, from 1
        self.register_buffer("right", right, persistent=False)

    def forward(self, stream: Stream) -> Stream:
        solid = self.table(stream.points, "space")[0] == 0
        token = (stream.points - ADDED + 1).clamp(0, len(self.left) - 1)
        takes_left, takes_right = self.left.gather(0, token), self.right.gather(0, token)
        before, after = last_chosen(solid), next_chosen(solid)
        taken = ~solid & (takes_right.gather(0, before) | takes_left.gather(0, after))
        if self.widen:
            place, earlier = positions(solid), previous(before)
            first = torch.where(takes_left & ~takes_right.gather(0, earlier), earlier + 1, place)
            last = torch.where(takes_right, following(after) - 1, place)
            stream = Stream(stream.points, stream.starts.gather(0, first), stream.ends.gather(0, last))
        return stream.keep(~taken)


def read_added(tokens: list[dict[str, Any]], spell: Callable[[str], str], widen: bool) -> list[Stored]:
    """`spell` gives a token's content as it will be in the stream."""
    for token in tokens:
        if token["single_word"]:
            raise unsupported(f"the added token '{token['content']}' with single_word=True")
    ids = {spelling: token["id"] for token in reversed(tokens) if (spelling := spell(token["content"]))}
    if not ids:
        return []
    steps: list[Stored] = [{"kind": "added tokens", "pieces": piece_tables(ids, 0)}]
    left, right = torch.zeros(2, max(token["id"] for token in tokens) + 3, dtype=torch.bool)
    for token in tokens:
        left[token["id"] + 1], right[token["id"] + 1] = token["lstrip"], token["rstrip"]
    if left.any() or right.any():
        steps.append({"kind": "added spaces", "table": space_table(), "left": left, "right": right, "widen": widen})
    return steps
