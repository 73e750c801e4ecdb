"""A unigram model as the sentencepiece library itself runs it, under the ids of another vocabulary, as Marian's is.

`tokenizers` differs in two ways. It applies the character map grapheme by grapheme, and not by the longest key. And it
sums each word's scores in float64, where a float32 sum over the whole text decides between 1·00·0 and 1·0·00.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.control import Tensors, loop
from seqfw.layers import CodePointTable
from seqfw.layers.flat import last_chosen, positions, previous, repeat
from seqfw_plugins.parts.tokenizers.matching import walk
from seqfw_plugins.pretrained.tokenizer.bpe import Utf8
from seqfw_plugins.pretrained.tokenizer.characters import column
from seqfw_plugins.pretrained.tokenizer.flat import following, next_chosen
from seqfw_plugins.pretrained.tokenizer.mapping import mapping
from seqfw_plugins.pretrained.tokenizer.normalising import read_normaliser
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported
from seqfw_plugins.pretrained.tokenizer.stream import ADDED, GAP, OPEN, Stored, Stream
from seqfw_plugins.pretrained.tokenizer.unigram import Unigram

_UNKNOWN_PENALTY = 10.0


class CharacterMap(nn.Module):
    """Replaces the longest key again and again. The keys' bytes lie in a double-array trie: a unit's child is its
    `offsets` XOR the byte, if that unit has the byte as its `labels`. Where a key ends, `firsts` and `sizes` say
    where its form lies in `spellings`, from 1.
    """

    labels: Tensor
    offsets: Tensor
    firsts: Tensor
    sizes: Tensor
    spellings: Tensor
    xor: Tensor

    def __init__(self, **tables: Tensor) -> None:
        super().__init__()
        self.utf8, octets = Utf8(), torch.arange(257)
        changes = (octets[:256, None] ^ octets % 256) - octets[:256, None]  # CUDA has no kernel for XOR
        for name, table in (tables | {"xor": changes.flatten()}).items():
            self.register_buffer(name, table.int(), persistent=False)

    def forward(self, stream: Stream) -> Stream:
        stream, octets = self.utf8.forward(stream)
        zeros = torch.zeros_like(octets)
        *_, keys, lengths = loop(self._descend, (octets, zeros, zeros + 1, zeros[:1], zeros.clone(), zeros.clone()))
        begins = walk(lengths[None], (stream.points >= GAP)[None])[0]
        opens_character = ((octets < 0x80) | (octets >= 0xC0)).long()
        source, number = repeat(begins * torch.where(keys > 0, self.sizes.gather(0, keys).long(), opens_character))
        keys = keys.gather(0, source)
        forms = self.spellings.gather(0, self.firsts.gather(0, keys).long() + number).long()
        return stream.at(source).put(keys > 0, forms)

    def _descend(self, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """From every place at once, one byte further."""
        octets, units, alive, depth, keys, lengths = state
        offsets = self.offsets.gather(0, units).long()
        children = offsets + self.xor.gather(0, offsets % 256 * 257 + octets).long()
        alive = alive * (self.labels.gather(0, children).long() == octets)
        units, depth = children * alive, depth + 1
        is_key = self.firsts.gather(0, units) > 0
        found = torch.where(is_key, units, keys), torch.where(is_key, depth, lengths)
        return alive.sum() > 0, (following(octets), units, alive, depth, *found)


class LanguageCode(nn.Module):
    """A text's start, from `>>` to the first `<<`, becomes one boundary, with the id that `pieces` give it."""

    def __init__(self, pieces: Stored) -> None:
        super().__init__()
        self.pieces = Pieces(**pieces)

    def forward(self, stream: Stream) -> Stream:
        points, place = stream.points, positions(stream.points)
        opens = (previous(points) == OPEN) & (points == ord(">")) & (following(points) == ord(">"))
        last = next_chosen((points >= GAP) | ((points == ord("<")) & (previous(points) == ord("<"))))
        is_code = opens & (points.gather(0, last) == ord("<"))
        covered = place <= (last * is_code).gather(0, last_chosen((points >= GAP) | is_code))
        ids = self.pieces.ids.gather(0, self.pieces.matches(points).sum(1))  # no code begins another
        return stream.put(is_code, ids + ADDED).keep(is_code | ~covered | (points >= GAP))


class SentencePiece(Unigram):
    """A run of characters that the model lacks may yet be among the vocabulary's `others`."""

    def __init__(self, pieces: Stored, scores: Tensor, unknown: int, others: Stored | None) -> None:
        super().__init__(pieces, scores, unknown)
        self.barred = self.barred.float()
        self.others = Pieces(**others) if others else None

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        stream, firsts, ids = super().forward(stream)
        if self.others:
            matches = self.others.matches(stream.points).index_select(0, firsts)
            whole = self.others.matching.places + 1 == (following(firsts) - firsts)[:, None]
            found = (matches * whole).sum(1)
            ids = torch.where(found > 0, self.others.ids.gather(0, found), ids)
        return stream, firsts, ids


def read_sentencepiece(model: Any, ids: dict[str, int], unknown: int) -> tuple[list[Stored], Stored]:
    """The steps and the model of a `ModelProto`. A piece that is not among the `ids` is `unknown`."""
    _check(model)
    normaliser = model.normalizer_spec
    steps: list[Stored] = []
    if codes := {text: index for text, index in ids.items() if text[:2] == ">>" and text.find("<<") == len(text) - 2}:
        steps.append({"kind": "language code", "pieces": piece_tables(codes, unknown)})
    if normaliser.precompiled_charsmap:
        steps.append(_read_character_map(normaliser.precompiled_charsmap))
    steps.append({"kind": "strip", "table": CodePointTable.paged(space=column(" ")), "left": True, "right": True})
    steps += read_normaliser({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "})
    if normaliser.add_dummy_prefix:
        steps.append({"kind": "prefix", "point": ord(" "), "first_only": False})
    steps.append(mapping({ord(" "): "▁"}))

    scores = {piece.piece: piece.score for piece in model.pieces if piece.type == piece.NORMAL}
    others = {text: index for text, index in ids.items() if text and " " not in text and scores.keys().isdisjoint(text)}
    return steps, {
        "kind": "sentencepiece",
        "pieces": piece_tables({piece[::-1]: ids.get(piece, unknown) for piece in scores}, unknown),
        "scores": torch.tensor([min(scores.values()) - _UNKNOWN_PENALTY, *scores.values()]),
        "unknown": unknown,
        "others": piece_tables(others, unknown) if others else None,
    }


def _check(model: Any) -> None:
    trainer, normaliser = model.trainer_spec, model.normalizer_spec
    refused = {
        f"model_type={trainer.ModelType.Name(trainer.model_type).lower()}": trainer.model_type != trainer.UNIGRAM,
        "byte_fallback": trainer.byte_fallback,
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix,
        "user_defined_symbols": any(piece.type == piece.USER_DEFINED for piece in model.pieces),
        "remove_extra_whitespaces=false": not normaliser.remove_extra_whitespaces,
        "escape_whitespaces=false": not normaliser.escape_whitespaces,
        "a denormalization rule": model.denormalizer_spec.precompiled_charsmap,
    }
    for what in filter(refused.get, refused):
        raise unsupported(f"a sentencepiece model with {what}")


def _read_character_map(charsmap: bytes) -> Stored:
    """The map is a size, a trie of that size, and the forms, each ended by a 0."""
    size = int.from_bytes(charsmap[:4], "little")
    units, forms = np.frombuffer(charsmap[4 : 4 + size], "<u4").astype(np.int64), charsmap[4 + size :]
    labels = units & 0x800000FF
    is_node = labels < 256  # any other unit holds the place of a key's form
    offsets = (np.arange(len(units)) ^ ((units >> 10) << ((units & 0x200) >> 6))) * is_node
    firsts, sizes, spellings = np.zeros_like(units), np.zeros_like(units), "\0"
    placed: dict[int, tuple[int, int]] = {}
    for unit in np.flatnonzero(is_node & (units & 0x100 > 0)):
        start = int(units[offsets[unit]] & 0x7FFFFFFF)
        if start not in placed:
            form = forms[start : forms.index(0, start)].decode()
            placed[start], spellings = (len(spellings), len(form)), spellings + form
        firsts[unit], sizes[unit] = placed[start]
    tables = {"labels": np.where(is_node & (labels > 0), labels, -1), "offsets": offsets, "firsts": firsts}
    tables |= {"sizes": sizes, "spellings": np.array(list(map(ord, spellings)))}
    return {"kind": "character map", **{name: torch.from_numpy(table).int() for name, table in tables.items()}}
