"""Converts the WordPiece tables that runs of format 1 store."""

import torch
from torch import Tensor

from seqfw.layers.unicode import CodePointTable
from seqfw_plugins.hub.tokenizer.mapping import CUT, mapping
from seqfw_plugins.hub.tokenizer.reading import pipeline
from seqfw_plugins.hub.tokenizer.stream import GAP, Stored
from seqfw_plugins.hub.tokenizer.template import bert_template

_TABLE_SIZE = 0x20000
"""Each later code point was a word of its own."""
_SPACE, _LETTER = 0, 1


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
