"""Replaces each character with none, one or several. Most normalisers and some pre-tokenizers do no more."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import repeat
from seqfw_plugins.pretrained.tokenizer.characters import TABLE_SIZE
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

Forms = dict[int, str]
"""What each code point becomes, if it changes."""

CUT = "\ud800"
"""In a form, a gap between words. No text holds a surrogate."""
_SAME = "\ud801"
"""In a stored form, the character itself. So all ideographs share one form, and their pages one page."""


class Mapping(nn.Module):
    """`spellings` holds the forms one after another, and `table` says where each code point's lies."""

    spellings: Tensor

    def __init__(self, table: dict[str, Tensor], spellings: Tensor) -> None:
        super().__init__()
        self.table = CodePointTable({name: column.long() for name, column in table.items()})  # saves casts
        self.register_buffer("spellings", spellings.long(), persistent=False)

    def forward(self, stream: Stream) -> Stream:
        first, size = self.table(stream.points, "first", "size")
        source, number = repeat(size)
        points = self.spellings.gather(0, first.gather(0, source) + number)
        stream = stream.at(source)
        return stream._replace(points=torch.where(points == ord(_SAME), stream.points, points))


def mapping(forms: Forms, isolated: slice = slice(0)) -> Stored:
    """The code points in `isolated` become words of their own, unless they have a form."""
    spellings = CUT + _SAME + CUT
    first, size = np.ones(TABLE_SIZE, np.int32), np.ones(TABLE_SIZE, np.uint8)
    first[isolated], size[isolated] = 0, 3
    known: dict[str, int] = {}
    for point, form in forms.items():
        shared = form.replace(chr(point), _SAME)
        if shared not in known:
            known[shared] = len(spellings)
            spellings += shared
        first[point], size[point] = known[shared], len(shared)
    points = torch.tensor([GAP if character == CUT else ord(character) for character in spellings], dtype=torch.int32)
    return {"kind": "mapping", "table": CodePointTable.paged(first=first, size=size), "spellings": points}


def by_character(forms: Forms) -> Stored:
    """A mapping that `fused` has yet to make into tables."""
    return {"kind": "forms", "forms": forms}


def fused(steps: Iterable[Stored]) -> list[Stored]:
    """Makes one mapping of each run of `by_character` steps."""
    joined: list[Stored] = []
    for step in steps:
        if joined and joined[-1]["kind"] == step["kind"] == "forms":
            earlier, later = joined[-1]["forms"], step["forms"]
            joined[-1] = by_character(later | {point: form.translate(later) for point, form in earlier.items()})
        else:
            joined.append(step)
    return [mapping(step["forms"]) if step["kind"] == "forms" else step for step in joined]
