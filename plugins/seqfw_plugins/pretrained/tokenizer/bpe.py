"""BPE, over bytes: in each word, merge the neighbours of least rank until none can merge."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from seqfw.control import Tensors, loop
from seqfw.layers import POWERS, Lookup, word_keys
from seqfw.layers.flat import group_minima, last_chosen, places_of, positions, previous, repeat
from seqfw_plugins.pretrained.tokenizer.flat import following, next_chosen
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
BYTES = {chr(byte): byte for byte in _PRINTABLE}
"""The byte that each character of a vocabulary stands for."""
BYTES |= {chr(0x100 + n): byte for n, byte in enumerate(sorted(set(range(0x100)) - set(_PRINTABLE)))}
_IN_UTF8 = [*range(0xC0), *range(0xC2, 0xF5)]

_BOUNDARY = 256
"""The byte of a boundary. Its id is -1."""
SHIFT = 2**32
"""A pair's key is its first id times this, plus its second."""
_NO_RANK = 2**30


class Utf8(nn.Module):
    leads: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        # By the number of bytes that follow: the high bits of a character's first byte, and a byte's place value.
        self.register_buffer("leads", torch.tensor([0, 0xC0, 0xE0, 0xF0]), persistent=False)
        self.register_buffer("scales", 64 ** torch.arange(4), persistent=False)

    def forward(self, stream: Stream) -> tuple[Stream, Tensor]:
        """The stream with a place for each byte, and the bytes."""
        sizes = torch.where(stream.points < GAP, utf8_sizes(stream.points), 1)
        source, number = repeat(sizes)
        stream, rest = stream.at(source), sizes.gather(0, source) - number - 1
        bits = stream.points.div(self.scales.gather(0, rest), rounding_mode="trunc")
        octets = torch.where(number == 0, bits + self.leads.gather(0, rest), bits % 64 + 0x80)
        return stream, torch.where(stream.points < GAP, octets, _BOUNDARY)


class Merging(nn.Module):
    """`pairs` are the merges by rank, and `merged` their ids, from 1. They are `ordered` if each comes after all that
    make its parts.
    """

    merged: Tensor

    def __init__(self, pairs: Tensor, merged: Tensor, ordered: bool) -> None:
        super().__init__()
        self.ranks, self.ordered = Lookup(pairs), ordered
        self.register_buffer("merged", merged, persistent=False)

    def merge(self, state: Tensors) -> tuple[Tensor, Tensor]:
        """From each symbol's id, its place, and 1 where no merge reaches back from it: each piece's place and id."""
        ids, firsts, _ = loop(self._merge, state)
        torch._check(ids.shape[0] >= 2)
        return firsts, ids

    def _merge(self, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """One round: each word merges its pair of least rank."""
        ids, firsts, cuts = state
        torch._check(ids.shape[0] >= 2)
        place, word = positions(ids), cuts.cumsum(0) - 1
        rank = self.ranks(ids * SHIFT + following(ids, -1))
        best = (rank > 0) & (rank == group_minima(torch.where(rank > 0, rank, _NO_RANK), word, _NO_RANK))
        if self.ordered:  # wherever the word has it; in a run such as "aaaa", every other time
            chosen = best & ((place - last_chosen(~best)) % 2 == 1)
        else:  # the first time only, since that may make a pair of lower rank
            chosen = place == group_minima(torch.where(best, place, _NO_RANK), word, _NO_RANK)
        ids = torch.where(chosen, self.merged.gather(0, rank), ids)
        kept = places_of(~previous(chosen))
        return chosen.long().sum() > 0, tuple(part.gather(0, kept) for part in (ids, firsts, cuts))


class Bpe(Merging):
    """`joinable` says which two bytes some piece has side by side. `words` are pieces that stand for a whole word,
    though no merges lead to them.
    """

    byte_ids: Tensor
    joinable: Tensor

    def __init__(self, byte_ids: Tensor, joinable: Tensor, words: Stored | None = None, **merges: Any) -> None:
        super().__init__(**merges)
        self.words = _WholeWords(**words) if words else None
        self.utf8 = Utf8()
        self.lacks_bytes = any(byte_ids[byte] < 0 for byte in _IN_UTF8)
        self.register_buffer("byte_ids", byte_ids, persistent=False)
        self.register_buffer("joinable", joinable, persistent=False)

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        stream, octets = self.utf8(stream)
        if self.lacks_bytes:  # a byte that has no piece is left out
            kept = places_of((octets == _BOUNDARY) | (self.byte_ids.gather(0, octets) >= 0))
            stream, octets = stream.at(kept), octets.gather(0, kept)
        # No merge crosses two bytes that no piece has side by side. Cutting there saves rounds on unspaced text.
        cuts = ~self.joinable.gather(0, previous(octets, _BOUNDARY) * (_BOUNDARY + 1) + octets)
        state: Tensors = self.byte_ids.gather(0, octets), positions(octets), cuts.long()
        return stream, *self.merge(self.words(octets, state) if self.words else state)


class _WholeWords(nn.Module):
    """`ignore_merges`: a word that is a piece is that piece. Its key is that of its bytes, each plus 1."""

    ids: Tensor
    powers: Tensor

    def __init__(self, keys: Tensor, ids: Tensor) -> None:
        super().__init__()
        self.lookup = Lookup(keys)
        self.register_buffer("ids", torch.cat([ids.new_zeros(1), ids]), persistent=False)
        self.register_buffer("powers", torch.tensor(POWERS), persistent=False)

    def forward(self, octets: Tensor, state: Tensors) -> Tensors:
        """The state before any merge, with one place for each such word."""
        ids, *others = state
        boundary = octets == _BOUNDARY
        before = last_chosen(boundary)
        depth = positions(octets) - before - 1
        terms = (octets + 1) * self.powers.gather(0, depth.clamp(0, len(POWERS) - 1)) * (~boundary).long()
        sums = terms.cumsum(0)  # see POWERS
        found = self.lookup(sums.gather(0, next_chosen(boundary)) - sums.gather(0, before))
        ids = torch.where(found > 0, self.ids.gather(0, found), ids)
        kept = places_of((found == 0) | (depth == 0))
        return tuple(part.gather(0, kept) for part in (ids, *others))


def utf8_sizes(points: Tensor) -> Tensor:
    return (points >= 0x80).long() + (points >= 0x800).long() + (points >= 0x10000).long() + 1


def read_bpe(layout: dict[str, Any], special: set[int]) -> Stored:
    affixes = dict.fromkeys(("continuing_subword_prefix", "end_of_word_suffix"), (None, ""))
    for_unknown = "unk_token", "fuse_unk", "byte_fallback"
    check_options(layout, "vocab", "merges", "ignore_merges", *for_unknown, dropout=(None, 0), **affixes)
    ids, merges = layout["vocab"], layout["merges"]
    byte_ids = torch.full((_BOUNDARY + 1,), -1)
    for character, byte in BYTES.items():
        if character in ids:
            byte_ids[byte] = ids[character]
        elif byte in _IN_UTF8 and (layout.get("unk_token") or layout.get("byte_fallback")):
            raise unsupported(f"a byte-level BPE with an unknown token and no piece for the byte {byte:#04x}")
    joinable = torch.zeros(_BOUNDARY + 1, _BOUNDARY + 1, dtype=torch.bool)
    for left, right in {pair for parts in merges for pair in pairwise("".join(parts))}:
        if left in BYTES and right in BYTES:
            joinable[BYTES[left], BYTES[right]] = True
    return {
        "kind": "bpe",
        "byte_ids": byte_ids,
        "joinable": joinable.flatten(),
        **read_merges(ids, merges),
        "words": _read_whole_words(ids, merges, special) if layout["ignore_merges"] else None,
    }


def read_merges(ids: dict[str, int], merges: list[tuple[str, str]]) -> Stored:
    """The arguments of `Merging`."""
    made_at = {left + right: rank for rank, (left, right) in enumerate(merges)}
    return {
        "pairs": torch.tensor([ids[left] * SHIFT + ids[right] for left, right in merges], dtype=torch.int64),
        "merged": torch.tensor([-1, *(ids[left + right] for left, right in merges)]),
        "ordered": all(made_at.get(part, -1) < rank for rank, pair in enumerate(merges) for part in pair),
    }


def _read_whole_words(ids: dict[str, int], merges: list[list[str]], special: set[int]) -> Stored | None:
    from tokenizers import models

    merging = models.BPE(ids, [(left, right) for left, right in merges])
    spelt = (piece for piece, index in ids.items() if index not in special and set(piece) <= BYTES.keys())
    words = [piece for piece in spelt if len(merging.tokenize(piece)) > 1]
    spellings = ["".join(chr(BYTES[character] + 1) for character in word) for word in words]
    return {"keys": word_keys(spellings), "ids": torch.tensor([ids[word] for word in words])} if words else None
