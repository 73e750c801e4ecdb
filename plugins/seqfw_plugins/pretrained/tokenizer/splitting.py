"""The pre-tokenizers. Each puts gaps between words, by rules on the classes of neighbouring characters."""

import json
from enum import IntEnum
from functools import cache
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from seqfw.layers import CodePointTable
from seqfw.layers.flat import previous
from seqfw_plugins.pretrained.tokenizer.characters import column, library_part, members, repertoire
from seqfw_plugins.pretrained.tokenizer.flat import following
from seqfw_plugins.pretrained.tokenizer.mapping import CUT, by_character
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.splitting_gpt4 import DIGITS, split_gpt4
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


class Prefix(nn.Module):
    """Puts `point` before each word that lacks it, or only before one at the very start of a text."""

    def __init__(self, point: int, first_only: bool) -> None:
        super().__init__()
        self.point, self.first_only = point, first_only

    def forward(self, stream: Stream) -> Stream:
        lacking = (previous(stream.points) >= GAP) & (stream.points < GAP) & (stream.points != self.point)
        return stream.insert(lacking & (stream.starts == 0) if self.first_only else lacking, self.point)


class SplitRuns(nn.Module):
    """Cuts wherever the class changes."""

    def __init__(self, table: dict[str, Tensor]) -> None:
        super().__init__()
        self.table = CodePointTable(table)

    def forward(self, stream: Stream) -> Stream:
        kind = self.table(stream.points, "kind")[0].long()
        return stream.insert(kind != previous(kind), GAP)


class _Class(IntEnum):
    OTHER = 0
    LETTER = 1
    NUMBER = 2
    WHITE = 3
    SPACE = 4
    """U+0020, the only white space that a word may begin with."""
    BOUNDARY = 5


class SplitGpt2(nn.Module):
    """GPT-2's regular expression: runs of one class after an optional space, and English contractions."""

    cuts: Tensor

    def __init__(self, table: dict[str, Tensor]) -> None:
        super().__init__()
        self.table = CodePointTable(table)
        cuts = [_gpt2_cuts(*classes) for classes in product(_Class, repeat=3)]
        self.register_buffer("cuts", torch.tensor(cuts).long(), persistent=False)

    def forward(self, stream: Stream) -> Stream:
        kind = self.table(stream.points, "kind")[0].long()
        before = previous(kind)
        cuts = self.cuts.gather(0, (before * len(_Class) + kind) * len(_Class) + following(kind))
        # After a space or other punctuation, an apostrophe is part of that word.
        apostrophe = (stream.points == ord("'")) & (before != _Class.OTHER) & (before != _Class.SPACE)
        second = following(stream.points)
        third = following(second)
        s, t, m, d, r, v, ell = (second == ord(letter) for letter in "stmdrvl")
        short = (apostrophe & (s | t | m | d)).long()
        long = (apostrophe & (((r | v) & (third == ord("e"))) | (ell & (third == second)))).long()
        joined, ended = previous(short + long), previous(previous(short + previous(long)))
        return stream.insert(cuts - joined + ended > 0, GAP)


def _gpt2_cuts(before: _Class, this: _Class, after: _Class) -> bool:
    white = (_Class.WHITE, _Class.SPACE)
    if _Class.BOUNDARY in (before, this):
        return False
    if this in white:  # a run of white space gives up its last character, if a word follows
        return before not in white or after not in (*white, _Class.BOUNDARY)
    return before not in (this, _Class.SPACE)


def read_pre_tokenizer(layout: dict[str, Any]) -> list[Stored]:
    """Of ByteLevel, this is the splitting. The model turns characters into bytes."""
    match kind := layout["type"]:
        case "BertPreTokenizer" | "WhitespaceSplit" | "Whitespace" | "Digits" | "Punctuation":
            check_options(layout, "individual_digits", behavior=("Isolated",))
            dropped, apart = _separators(json.dumps(layout))
            forms = dict.fromkeys(map(ord, dropped), CUT)
            if kind == "Whitespace" or (kind == "Digits" and not layout["individual_digits"]):
                return [by_character(forms), {"kind": "split runs", "table": CodePointTable.paged(kind=column(apart))}]
            return [by_character(forms | {ord(character): CUT + character + CUT for character in apart})]
        case "Metaspace":
            check_options(layout, "replacement", "split", prepend_scheme=("always", "first", "never"))
            mark, scheme = layout["replacement"], layout["prepend_scheme"]
            marking = by_character(dict.fromkeys((ord(" "), ord(mark)), CUT + mark if layout["split"] else mark))
            return [marking] if scheme == "never" else [marking, _prefix(mark, first_only=scheme == "first")]
        case "ByteLevel":
            check_options(layout, "add_prefix_space", "trim_offsets", "use_regex")
            steps = [_prefix(" ", first_only=False)] if layout["add_prefix_space"] else []
            return [*steps, _split_gpt2()] if layout["use_regex"] else steps
        case "Split":
            if (expression := layout["pattern"].get("Regex")) not in (_GPT2, *DIGITS):
                raise unsupported(f"the pre-tokenizer Split, on '{next(iter(layout['pattern'].values()))}'")
            check_options(layout, "pattern", behavior=("Isolated",), invert=(False,))
            return [_split_gpt2() if expression == _GPT2 else split_gpt4(DIGITS[expression])]
    raise unsupported(f"the pre-tokenizer {kind}")


def _prefix(character: str, first_only: bool) -> Stored:
    return {"kind": "prefix", "point": ord(character), "first_only": first_only}


def _split_gpt2() -> Stored:
    kinds = column(members(r"\p{L}"), members(r"\p{N}"), members(r"\s"), " ", boundary=_Class.BOUNDARY)
    return {"kind": "split gpt2", "table": CodePointTable.paged(kind=kinds)}


@cache
def _separators(layout: str) -> tuple[list[str], list[str]]:
    """The characters that a pre-tokenizer drops between two letters, and those that it sets apart from them."""
    split = library_part("pre_tokenizer", json.loads(layout)).pre_tokenize_str
    by_words: dict[int, list[str]] = {1: [], 2: [], 3: []}
    for character in repertoire():
        by_words[len(split(f"a{character}a"))].append(character)
    return by_words[2], by_words[3]
