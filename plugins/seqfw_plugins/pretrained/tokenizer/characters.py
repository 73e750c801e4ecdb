"""Asks the `tokenizers` library what it does to each character, when a run is built.

Its parts know different versions of Unicode, and none need be Python's. So the tables hold its own answers.
"""

import json
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from seqfw.layers import CodePointTable
from seqfw_plugins.pretrained.tokenizer.stream import GAP

TABLE_SIZE = GAP + 64
"""A table's last page is for the boundaries."""

_WHOLE_RANGES = ((0, 0xD800), (0xE000, 0x10000), (0x1F000, 0x1FC00))
"""The basic plane, with its private use area; and the blocks where new emoji appear."""


@cache
def repertoire() -> str:
    """The characters that a tokenizer tells apart: all that Unicode assigns, and some that it may assign."""
    points = {point for first, end in _WHOLE_RANGES for point in range(first, end)}
    later = (*range(0x10000, 0x40000), *range(0xE0000, 0xE1000))
    points.update(point for point in later if unicodedata.category(chr(point)) != "Cn")
    return "".join(map(chr, sorted(points)))


def library_part(role: str, layout: dict[str, Any]) -> Any:
    """The library's own "normalizer" or "pre_tokenizer", from its part of a tokenizer.json."""
    from tokenizers import Tokenizer

    model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    return getattr(Tokenizer.from_str(json.dumps({"model": model, role: layout})), role)


def without(pattern: str, text: str) -> str:
    """What is left of `text` when the matches of a regular expression are removed."""
    replace = library_part("normalizer", {"type": "Replace", "pattern": {"Regex": pattern}, "content": ""})
    return str(replace.normalize_str(text))


@cache
def members(character_class: str) -> str:
    """The characters that `[character_class]` matches."""
    return without(f"[^{character_class}]+", repertoire())


def column(*classes: Iterable[str], boundary: int = 0) -> NDArray[np.uint8]:
    """[TABLE_SIZE] The number, from 1, of the last class that holds each code point; or 0."""
    numbers = np.zeros(TABLE_SIZE, np.uint8)
    for number, characters in enumerate(classes, 1):
        numbers[[ord(character) for character in characters]] = number
    numbers[GAP:] = boundary
    return numbers


def space_table() -> dict[str, Tensor]:
    return CodePointTable.paged(space=column(members(r"\s")))
