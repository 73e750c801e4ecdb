"""BERT's tokenizer as tensor code: normalise each character, split into words, and match the longest pieces."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.control import dynamic_size
from seqfw.interfaces import Tokens
from seqfw.layers import REPLACEMENT, TABLE_SIZE, Kind, paged, word_keys
from seqfw_plugins.representations.pretrained.checkpoint import read_tokenizer
from seqfw_plugins.tokenizers.boundaries import BoundaryTokenizer
from seqfw_plugins.tokenizers.matching import MARK, LongestMatch, marked_keys

_PARTS = ("first", "second", "third")
"""A character is normalised into three at most, as a Korean syllable is."""


class WordPiece(BoundaryTokenizer):
    """Takes the options of `Pretrained`. Its tables are found by asking the checkpoint's own tokenizer."""

    ids: Tensor

    def __init__(self, options: plugin.Options, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options, texts, line_ends)  # type: ignore[arg-type]
        self.vocabulary = self.fitted("vocabulary", lambda: self._surveyed[1])
        self.matching = LongestMatch(self.vocabulary["keys"], self.vocabulary["longest"])
        self.register_buffer("ids", self.vocabulary["ids"], persistent=False)

    def forward(self, characters: Tensor) -> Tokens:
        normal, origins = self._normalise(characters)
        kind = self.table(normal, "kind")[0].long()
        opens, closes = self.boundaries(kind)
        letter, real = kind == Kind.LETTER, kind != Kind.SPACE
        marked = letter & (opens == 0)
        # Punctuation stands alone. As a space, it cannot spell the mark either.
        begins, sizes = self.matching(torch.where(letter, normal, ord(" ")), marked, ~marked)
        # A word that is too long, or that has a part with no piece, is one unknown token.
        word, limit = opens.cumsum(1), self.vocabulary["limit"]
        faults = letter * (1 + limit * begins * (sizes == 0))
        unknown = functional.pad(word * 0, (1, 0)).scatter_add(1, word, faults).gather(1, word) > limit
        begins = torch.where(unknown, opens, begins) * real
        ends = (closes + functional.pad(begins, (0, 1))[:, 1:] * real).clamp(max=1)
        pieces = self.tokens(normal, normal, begins, ends)
        keys = marked_keys(pieces.keys, marked.gather(1, pieces.starts) & pieces.mask)
        first, last = origins.gather(1, pieces.starts), origins.gather(1, (pieces.ends - 1).clamp(min=0))
        return Tokens(characters, characters, keys, first * pieces.mask, (last + 1) * pieces.mask, pieces.lengths)

    def indexes(self, tokens: Tokens) -> Tensor:
        """[batch, tokens] The checkpoint's own ids."""
        return functional.embedding(self.matching.lookup(tokens.keys), self.ids[:, None]).squeeze(2)

    def characters(self) -> Iterable[str]:
        return [self.vocabulary["characters"]]

    def tables(self, line_ends: bool) -> dict[str, Tensor]:
        return self._surveyed[0]

    @cached_property
    def _surveyed(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return _survey(*read_tokenizer(self.options.model))

    def _normalise(self, characters: Tensor) -> tuple[Tensor, Tensor]:
        """The normalised code points, and the offset that each comes from."""
        size, change, *others = self.table(characters, "size", *_PARTS)
        parts = torch.stack([characters + change, *(part.long() for part in others)], 2).flatten(1)
        kept = (torch.arange(len(_PARTS), device=size.device) < size[:, :, None]).flatten(1).long()
        place = kept.cumsum(1)
        offsets = (torch.ones_like(place).cumsum(1) - 1).div(len(_PARTS), rounding_mode="trunc")
        empty = place.new_zeros(place.shape[0], dynamic_size(place[:, -1]) + 1)
        return empty.scatter(1, place * kept, parts)[:, 1:], empty.scatter(1, place * kept, offsets)[:, 1:]


def _survey(backend: Any, special: dict[str, int]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    points = np.arange(TABLE_SIZE, dtype=np.int32)
    kind, size = np.full(TABLE_SIZE, Kind.SOLO, np.uint8), np.ones(TABLE_SIZE, np.uint8)
    parts = np.stack([points, points * 0, points * 0])
    forms = {}
    # The last entry stands for the later planes, and U+FFFD for what a run's alphabet lacks: ideographs, mostly.
    for point in set(range(TABLE_SIZE - 1)) - {REPLACEMENT, *range(0xD800, 0xE000)}:
        normal = backend.normalizer.normalize_str(chr(point))
        form = forms[chr(point)] = normal.strip(" ") or normal
        size[point] = min(len(form), len(_PARTS))
        parts[: size[point], point] = list(map(ord, form[: len(_PARTS)]))
        if form == normal:  # an ideograph comes back between spaces
            words = backend.pre_tokenizer.pre_tokenize_str(f"a{chr(point)}a")
            kind[point] = {1: Kind.LETTER, 2: Kind.SPACE, 3: Kind.SOLO}[len(words)]
    kind[0] = Kind.SPACE
    parts[0] -= points

    def can_match(piece: str) -> bool:
        spelling = piece.removeprefix(MARK)
        return len(piece) == 1 or bool(
            spelling and all(kind[min(ord(c), TABLE_SIZE - 1)] == Kind.LETTER for c in spelling)
        )

    pieces = {piece: index for piece, index in sorted(backend.get_vocab(False).items()) if can_match(piece)}
    known = set("".join(pieces))
    # Symbols and emoji join the word beside them, and some characters are dropped, so U+FFFD cannot stand for those.
    shaping = {chr(p) for p in (*range(0x10000), *range(0x1F000, 0x1FB00)) if kind[p] != Kind.SOLO or not size[p]}
    listed = known | shaping | {c for c, form in forms.items() if known.issuperset(form) and form}
    vocabulary = {
        "keys": word_keys(list(pieces)),
        "ids": torch.tensor([special["unk"], *pieces.values()]),
        "longest": max(len(piece.removeprefix(MARK)) for piece in pieces),
        "limit": backend.model.max_input_chars_per_word,
        "characters": "".join(sorted(listed)),
        "special": special,
    }
    return paged(kind=kind, size=size, **dict(zip(_PARTS, parts, strict=True))), vocabulary
