"""A checkpoint's own words: the runs of its pieces that a tagger gives one tag."""

import dataclasses

import torch
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Tokens
from seqfw.layers import Kind
from seqfw_plugins.parts.tokenizers.words import Words
from seqfw_plugins.pretrained.encoder.tokenizer import (
    CheckpointTokenizer,
    create_tokenizer,
    without_leading_space,
)
from seqfw_plugins.pretrained.tokenizer.wordpiece import WordPiece


class CheckpointWords(Words):
    """A word begins where the pre-tokenizer cuts, and with WordPiece nowhere else.

    The others may cut at spaces alone, which leaves "Paris." or a Chinese sentence whole. With those, a word also
    begins at each piece that begins a token of `words`.
    """

    def __init__(self, options: Words.Options, pieces: CheckpointTokenizer) -> None:
        super().__init__(options, (), False)
        self.pieces = pieces

    def forward(self, characters: Tensor) -> Tokens:
        pieces, after_cut = self.pieces.cut(characters)
        pieces = without_leading_space(pieces)
        starts, ends = pieces.starts, pieces.ends
        kind = self.table(characters, "kind")[0].long()
        visible = functional.pad((kind != Kind.SPACE).long().cumsum(1), (1, 0))  # [batch, characters + 1] before each
        solid = (visible.gather(1, ends) - visible.gather(1, starts)).sign()  # a piece of white space is in no word
        if not isinstance(self.pieces.model, WordPiece):
            after_cut = after_cut + functional.pad(self.boundaries(kind)[0], (0, 1)).gather(1, starts)
        shares_a_character = starts < _previous(ends)
        continues = solid * _previous(solid) * (shares_a_character | (after_cut == 0))
        firsts, lasts = solid - continues, solid - functional.pad(continues[:, 1:], (0, 1))
        empty = torch.zeros_like(visible)  # column 0 takes the other pieces, and is dropped
        opens = empty.scatter(1, (starts + 1) * firsts, firsts)[:, 1:]
        closes = empty.scatter(1, ends * lasts, lasts)[:, 1:]
        return self.tokens(characters, characters, opens, closes)


def _previous(values: Tensor) -> Tensor:
    return functional.pad(values, (1, 0))[:, :-1]


def create_words(part: plugin.Part) -> CheckpointWords:
    own = dataclasses.replace(part, cls=CheckpointWords, options=Words.Options(), place=f"{part.place}.words")
    return own.create(CheckpointWords, create_tokenizer(part))
