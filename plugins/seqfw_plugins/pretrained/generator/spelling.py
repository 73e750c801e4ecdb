"""Turns generated ids into indexes of strings, such that the strings joined are the text.

A byte-level piece may hold part of a character. So a piece is stored as units: the bytes at its start that end a
character, its whole characters as one string, and the bytes at its end that begin one.
"""

import json
import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import dynamic_size
from seqfw.layers import REPLACEMENT
from seqfw_plugins.pretrained.tokenizer.bpe import BYTES
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported

_POINTS, _TAGS = 0x32400, range(0xE0000, 0xE0200)
"""Unicode has no characters beyond the first, but for the second, which flags use."""
_FRAGMENTS = re.compile("([\udc80-\udcff]{0,3})(.*?)([\udc80-\udcff]{0,3})", re.DOTALL)


def read_spellings(tokenizer: Any, size: int) -> dict[str, Any]:
    """For each of `size` ids, the text in which a stray byte b stands as U+DC00 + b. Special tokens spell nothing."""
    layout = json.loads(tokenizer.to_str())
    decoder, added = layout["decoder"] or {"type": "none"}, {token["id"]: token for token in layout["added_tokens"]}
    if decoder["type"] not in ("ByteLevel", "Metaspace"):
        raise unsupported(f"the decoder {decoder['type']}")

    def spell(piece: str) -> str:
        if decoder["type"] == "Metaspace":
            return piece.replace(decoder["replacement"], " ")
        return (
            bytes(map(BYTES.__getitem__, piece)).decode(errors="surrogateescape")
            if set(piece) <= BYTES.keys()
            else piece
        )

    pieces = ("" if added.get(i, {}).get("special") else tokenizer.id_to_token(i) or "" for i in range(size))
    opens_with_space = decoder["type"] == "Metaspace" and decoder["prepend_scheme"] != "never"
    return {"spellings": list(map(spell, pieces)), "opens_with_space": opens_with_space}


class Spelling(nn.Module):
    """Takes what `read_spellings` returns. A unit is an index into `strings`, or a byte negated.

    If it `strips`, a text loses all the white space at both its ends.
    """

    units: Tensor
    sequences: Tensor
    solid: Tensor

    def __init__(self, spellings: list[str], opens_with_space: bool, strips: bool = False) -> None:
        super().__init__()
        self.strips = strips
        self.register_buffer("solid", torch.tensor([bool(text.strip()) for text in spellings]), persistent=False)
        parts = [match.groups() for match in map(_FRAGMENTS.fullmatch, spellings) if match]
        wholes = [whole.encode(errors="surrogateescape").decode(errors="replace") for _, whole, _ in parts]
        self.strings = ["", *wholes]
        self.bare = len(wholes) * opens_with_space
        """Added to a unit, this gives the same string without its opening space."""
        self.strings += [whole.removeprefix(" ") for whole in wholes] * opens_with_space
        self.has_bytes = any(start or end for start, _, end in parts)
        self.characters = len(self.strings)
        if self.has_bytes:
            self.strings += [chr(REPLACEMENT if 0xD800 <= p < 0xE000 else p) for p in (*range(_POINTS), *_TAGS)]
        units = [
            [*(0xDC00 - ord(c) for c in start), *[number] * bool(whole), *(0xDC00 - ord(c) for c in end)]
            for number, (start, whole, end) in enumerate(parts, 1)
        ]
        width = max(map(len, units))
        padded = [row + [0] * (width - len(row)) for row in units]
        self.register_buffer("units", torch.tensor(padded, dtype=torch.int32), persistent=False)
        self.register_buffer("sequences", torch.tensor(list(map(_sequence, range(256)))), persistent=False)

    def forward(self, ids: Tensor, real: Tensor, opening: bool) -> Tensor:
        """[batch, steps] → [batch, pieces]. `real` is false at padding. An `opening` text has no space first."""
        if self.strips:
            solid = (self.solid.gather(0, ids.flatten()).reshape_as(ids) & real).long()
            so_far = solid.cumsum(1)
            real = real & (so_far > 0) & (so_far - solid < so_far[:, -1:])
        units = (functional.embedding(ids, self.units).long() * real[:, :, None]).flatten(1)
        number = (units != 0).long().cumsum(1)
        empty = units.new_zeros(units.shape[0], dynamic_size(number[:, -1]) + 1)
        units = empty.scatter(1, number * (units != 0), units)[:, 1:]
        if opening and self.bare:
            units = units + self.bare * ((torch.arange(units.shape[1], device=units.device) == 0) & (units > 0))
        return torch.where(units < 0, self._decoded((-units).clamp(min=0)), units) if self.has_bytes else units

    def _decoded(self, octets: Tensor) -> Tensor:
        """UTF-8. A character stands at its first byte, and so does U+FFFD for one that is cut short or wrong."""
        needed, lowest, highest, point = functional.embedding(octets, self.sequences).unbind(2)
        going, taken, followers = torch.ones_like(needed), torch.zeros_like(needed), torch.zeros_like(needed)
        for step in (1, 2, 3):
            later = functional.pad(functional.pad(octets, (0, step)), (-step, 0))
            fits = (later >= lowest) & (later <= highest) if step == 1 else (later >= 0x80) & (later <= 0xBF)
            going = going * (fits & (needed >= step))
            point, taken = torch.where(going > 0, point * 64 + later - 0x80, point), taken + going
            followers = followers + functional.pad(functional.pad(going, (step, 0)), (0, -step))
        is_tag = (point >= _TAGS.start) & (point < _TAGS.stop)
        known = (taken == needed) & (needed > 0) & (is_tag | (point < _POINTS))
        place = torch.where(known, point + is_tag * (_POINTS - _TAGS.start), REPLACEMENT)
        return (self.characters + place) * (followers == 0)


def _sequence(byte: int) -> tuple[int, int, int, int]:
    """How many bytes follow this one, the range of the next, and the bits that it gives."""
    needed = (0xC2 <= byte < 0xF5) * (1 + (byte >= 0xE0) + (byte >= 0xF0))
    return (
        needed,
        {0xE0: 0xA0, 0xF0: 0x90}.get(byte, 0x80),
        {0xED: 0x9F, 0xF4: 0x8F}.get(byte, 0xBF),
        byte % (64 >> needed),
    )
