"""The step of a Unicode normaliser that follows decomposing, with the library's own tables and offsets."""

import unicodedata
from typing import Any

import numpy as np
from torch import nn

from seqfw.layers import Composition
from seqfw.layers.flat import places_of, previous
from seqfw_plugins.pretrained.tokenizer.characters import TABLE_SIZE, library_part, repertoire
from seqfw_plugins.pretrained.tokenizer.mapping import Forms
from seqfw_plugins.pretrained.tokenizer.stream import Stored, Stream


class Canonical(nn.Module):
    def __init__(self, **tables: Any) -> None:
        super().__init__()
        self.composition = Composition(**tables)

    def forward(self, stream: Stream) -> Stream:
        given = stream.starts != previous(stream.starts)
        points, numbers = self.composition(stream.points, given)
        return stream.at(places_of(given).gather(0, numbers))._replace(points=points)


def canonical(composable: Forms) -> Stored:
    """`composable` has the canonical decompositions, or nothing if the form is a decomposed one."""
    nfd, nfc = (library_part("normalizer", {"type": name}).normalize_str for name in ("NFD", "NFC"))
    combining = np.zeros(TABLE_SIZE, np.uint8)
    for mark in filter(unicodedata.combining, repertoire()):
        between = f"\u0345{mark}\u0334"  # the highest class and the lowest, which swap if the library knows the mark
        if nfd(between) != between:
            combining[ord(mark)] = unicodedata.combining(mark)
    composites = {
        nfc(form[:-1]) + form[-1]: chr(point) for point, form in composable.items() if nfc(form) == chr(point)
    }
    return {"kind": "canonical", **Composition.tables(combining, composites)}
