"""Converts the WordPiece tables that runs of format 1 store."""

import torch
from torch import Tensor, nn

from seqfw.layers import POWERS, CodePointTable
from seqfw.layers.flat import positions, previous
from seqfw_plugins.parts.tokenizers.matching import marked_keys
from seqfw_plugins.pretrained.tokenizer.mapping import CUT, mapping
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces
from seqfw_plugins.pretrained.tokenizer.reading import pipeline
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream
from seqfw_plugins.pretrained.tokenizer.template import bert_template

_TABLE_SIZE = 0x20000
"""Each later code point was a word of its own."""
_SPACE, _LETTER = 0, 1


class SpellingKeys(nn.Module):
    """In format 1, a token's key is the hash of its spelling. The run's other parts may have stored those keys."""

    powers: Tensor

    def __init__(self, pieces: Stored) -> None:
        super().__init__()
        self.pieces = Pieces(**pieces)
        self.register_buffer("powers", torch.tensor(POWERS), persistent=False)

    def forward(self, stream: Stream, firsts: Tensor) -> Tensor:
        piece = torch.zeros_like(stream.points).scatter(0, firsts, torch.ones_like(firsts)).cumsum(0) - 1
        depth = (positions(piece) - firsts.gather(0, piece)).clamp(max=len(POWERS) - 1)
        keys = torch.zeros_like(firsts).scatter_add(0, piece, stream.points * self.powers.gather(0, depth))
        return marked_keys(keys, previous(stream.points).gather(0, firsts) < GAP)

    def indexes(self, keys: Tensor) -> Tensor:
        return self.pieces.ids.gather(0, self.pieces.matching.lookup(keys.flatten())).reshape(keys.shape)


def converted(table: dict[str, Tensor], vocabulary: Stored) -> Stored:
    """`table` normalises each code point into `size` others, and says which `kind` each of those is."""
    points = torch.arange(_TABLE_SIZE)
    kinds, sizes, change, second, third = CodePointTable(table)(points, "kind", "size", "first", "second", "third")
    parts = torch.stack([points + change, second, third], 1).tolist()
    splitting = {
        point: CUT if kind == _SPACE else CUT + chr(point) + CUT
        for point, kind in enumerate(kinds.tolist())
        if kind != _LETTER and not 0xD800 <= point < 0xE000
    }
    forms = dict(splitting)
    for point in ((sizes != 1) | (change != 0)).nonzero().flatten().tolist():
        normal = parts[point][: sizes[point]]
        forms[point] = "".join(
            CUT + chr(part) + CUT if part >= _TABLE_SIZE else splitting.get(part, chr(part)) for part in normal
        )
    special = vocabulary["special"]
    pieces = {name: vocabulary[name] for name in ("keys", "ids", "longest")}
    model = {"kind": "wordpiece", "pieces": pieces, "limit": vocabulary["limit"], "unknown": special["unk"]}
    step = mapping(forms, isolated=slice(_TABLE_SIZE, GAP))
    return pipeline([step], model, bert_template(special["cls"], special["sep"]))
