"""Reads the normalisers, and runs those that replace or strip runs of characters."""

import json
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import last_chosen, places_of, previous
from seqfw_plugins.pretrained.tokenizer.characters import column, library_part, members, repertoire, space_table
from seqfw_plugins.pretrained.tokenizer.composing import canonical
from seqfw_plugins.pretrained.tokenizer.flat import following, next_chosen
from seqfw_plugins.pretrained.tokenizer.mapping import Forms, by_character
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.precompiled import read_precompiled
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.stream import GAP, OPEN, Stored, Stream

_RUNS = {
    " {2,}": (" ", ""),
    " +": (" ", " "),
    r"\s{2,}": (r"\s", ""),
    r"\s+": (r"\s", r"\s"),
    r"\s{2,}|[\n\r\t]": (r"\s", r"\n\r\t"),
}
"""For each known expression: the class whose runs it matches, and the class that it matches even alone."""


class Strip(nn.Module):
    def __init__(self, table: dict[str, Tensor], left: bool, right: bool) -> None:
        super().__init__()
        self.table, self.left, self.right = CodePointTable(table), left, right

    def forward(self, stream: Stream) -> Stream:
        solid = self.table(stream.points, "space")[0].long() == 0
        inner = stream.points < GAP
        kept = torch.ones_like(solid)
        if self.left:
            kept = kept & inner.gather(0, last_chosen(solid))
        if self.right:
            kept = kept & inner.gather(0, next_chosen(solid))
        return stream.keep(solid | kept)


class ReplaceRuns(nn.Module):
    """Class 1 is replaced in runs of two or more, and class 2 alone too. A replacement has its last place's offsets."""

    def __init__(self, table: dict[str, Tensor], content: int) -> None:
        super().__init__()
        self.table, self.content = CodePointTable(table), content

    def forward(self, stream: Stream) -> Stream:
        kind = self.table(stream.points, "kind")[0].long()
        replaced = (kind > 0) & (kind + previous(kind) > 1)
        return stream.put(replaced, self.content).keep(kind * following(kind) == 0)


class ReplaceString(nn.Module):
    """`pieces` holds the string, with its replacement's code point as the id."""

    def __init__(self, pieces: Stored) -> None:
        super().__init__()
        self.pieces = Pieces(**pieces)

    def forward(self, stream: Stream) -> Stream:
        begins, sizes, content = self.pieces(stream.points, stream.points == OPEN)
        firsts = places_of(begins)
        sizes, content = sizes.gather(0, firsts), content.gather(0, firsts)
        return stream.at(firsts + (sizes - 1).clamp(min=0)).put(sizes > 0, content)


def read_normaliser(layout: dict[str, Any] | None) -> list[Stored]:
    if layout is None:
        return []
    match kind := layout["type"]:
        case "Sequence":
            return [step for part in layout["normalizers"] for step in read_normaliser(part)]
        case "BertNormalizer" | "Lowercase" | "StripAccents" | "Nmt":
            check_options(layout, "clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
            return [by_character(_forms(json.dumps(layout)))]
        case "NFD" | "NFKD" | "NFC" | "NFKC":
            decomposed = _forms(json.dumps({"type": kind.replace("C", "D")}))
            composable = _forms(json.dumps({"type": "NFD"})) if kind.endswith("C") else {}
            return [by_character(decomposed), canonical(composable)]
        case "Precompiled":
            return read_precompiled(layout["precompiled_charsmap"])
        case "Strip":
            check_options(layout, "strip_left", "strip_right")
            sides = {"left": layout["strip_left"], "right": layout["strip_right"]}
            return [{"kind": "strip", "table": space_table(), **sides}]
        case "Replace":
            check_options(layout, "pattern", "content")
            return [_read_replace(layout["pattern"], layout["content"])]
    raise unsupported(f"the normaliser {kind}")


def _read_replace(pattern: dict[str, str], content: str) -> Stored:
    [(kind, text)] = pattern.items()
    if kind == "String" and len(text) == 1:
        return by_character({ord(text): content})
    if kind == "String" and text and len(content) == 1:
        return {"kind": "replace string", "pieces": piece_tables({text: ord(content)}, 0)}
    if kind == "Regex" and text in _RUNS and len(content) == 1:
        classes = [members(name) for name in _RUNS[text] if name]
        return {"kind": "replace runs", "table": CodePointTable.paged(kind=column(*classes)), "content": ord(content)}
    raise unsupported(f"the normaliser Replace, of the {kind.lower()} '{text}' with '{content}'")


@cache
def _forms(layout: str) -> Forms:
    normalise = library_part("normalizer", json.loads(layout)).normalize_str
    return {ord(character): form for character in repertoire() if (form := normalise(character)) != character}
