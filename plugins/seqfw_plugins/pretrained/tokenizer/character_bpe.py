"""BPE over characters, as sentencepiece's is. A character with no piece becomes its bytes, or the unknown token."""

import re
from typing import Any

import torch
from torch import Tensor

from seqfw.layers import Lookup
from seqfw.layers.flat import places_of, positions, previous
from seqfw_plugins.pretrained.tokenizer.bpe import SHIFT, Merging, Utf8, read_merges
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

BYTE = re.compile("<0x[0-9A-F]{2}>")
"""The spelling of a piece that stands for one."""


class CharacterBpe(Merging):
    """`ids` has the unknown token's, and then those of the `characters`. `joints` are the pairs of characters that
    some merge joins. `byte_ids` are there with byte fallback. If it `fuses`, unknown neighbours are one token.
    """

    ids: Tensor
    byte_ids: Tensor | None

    def __init__(
        self,
        characters: Tensor,
        ids: Tensor,
        joints: Tensor,
        byte_ids: Tensor | None,
        unknown: int | None,
        fuses: bool,
        **merges: Any,
    ) -> None:
        super().__init__(**merges)
        self.characters, self.joints, self.utf8, self.fuses = Lookup(characters), Lookup(joints), Utf8(), fuses
        self.register_buffer("ids", ids, persistent=False)
        self.register_buffer("byte_ids", byte_ids, persistent=False)

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        if self.byte_ids is None:
            lacking = (self.characters(stream.points) == 0) & (stream.points < GAP)
            firsts = places_of(~(lacking & previous(lacking))) if self.fuses else positions(lacking)
            ids = self.ids.gather(0, self.characters(stream.points))
        else:
            stream, octets = self.utf8(stream)
            rows = self.characters(stream.points)
            firsts = places_of((rows == 0) | (octets < 0x80) | (octets >= 0xC0))
            ids = torch.where(rows > 0, self.ids.gather(0, rows), self.byte_ids.gather(0, octets))
        points = stream.points.gather(0, firsts)
        cuts = self.joints(previous(points) * SHIFT + points) == 0
        return stream, *self.merge((torch.where(points < GAP, ids.gather(0, firsts), -1), firsts, cuts.long()))


def read_character_bpe(layout: dict[str, Any], special: set[int]) -> Stored:
    affixes = dict.fromkeys(("continuing_subword_prefix", "end_of_word_suffix"), (None, ""))
    read = "vocab", "merges", "unk_token", "fuse_unk", "byte_fallback"
    check_options(layout, *read, dropout=(None, 0), ignore_merges=(False,), **affixes)
    ids, unknown = layout["vocab"], layout["vocab"].get(layout["unk_token"])
    characters = {ord(piece): index for piece, index in ids.items() if len(piece) == 1 and index not in special}
    byte_ids = [ids.get(f"<0x{byte:02X}>", -1) for byte in range(256)] if layout["byte_fallback"] else []
    if any(index < 0 and (byte >= 0x80 or byte not in characters) for byte, index in enumerate(byte_ids)):
        raise unsupported("a BPE with byte_fallback, and no piece for some byte")
    if not byte_ids and unknown is None:
        raise unsupported("a BPE over characters with no unknown token")
    # A user's text never spells a control token, or a byte's piece.
    barred = {piece for piece, index in ids.items() if index in special or (byte_ids and BYTE.fullmatch(piece))}
    merges = [(left, right) for left, right in layout["merges"] if barred.isdisjoint((left, right, left + right))]
    joints = {ord(left[-1]) * SHIFT + ord(right[0]) for left, right in merges}
    return {
        "kind": "character bpe",
        "characters": torch.tensor(list(characters), dtype=torch.int64),
        "ids": torch.tensor([unknown or 0, *characters.values()]),
        "joints": torch.tensor(sorted(joints), dtype=torch.int64),
        "byte_ids": torch.tensor([*byte_ids, -1]) if byte_ids else None,
        "unknown": unknown,
        "fuses": layout["fuse_unk"],
        **read_merges(ids, merges),
    }
