"""Pieces of words. sentencepiece learns them, and the longest that matches is taken.

A piece is marked where its spacing is unusual for its script: Latin letters with no space before them, or
Chinese with one. So a token says whether a space comes before it, and generated text keeps its spacing.
"""

import io
import random
import re
from collections.abc import Iterable
from typing import Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw.interfaces import Tokens
from seqfw.layers import CodePointTable, Kind, Tokenized, word_keys
from seqfw_plugins.parts.tokenizers.boundaries import lower_case
from seqfw_plugins.parts.tokenizers.matching import MARK, LongestMatch, marked_keys
from seqfw_plugins.parts.tokenizers.whitespace import Whitespace

_LONGEST = 16
_SAMPLE = 200_000
_EXCERPT = 500
_SPACE = "\u2581"  # as sentencepiece writes it
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Subwords(Whitespace):
    class Options(Whitespace.Options):
        size: int = Field(4000, ge=1)
        """How many pieces are learnt, besides the single characters."""

    def __init__(self, options: Options, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options, texts, line_ends)
        self.scripts = CodePointTable(self.fitted("scripts", lambda: CodePointTable.paged(unspaced=Kind.unspaced())))
        self.matching = LongestMatch(self.fitted("pieces", lambda: self._learn(texts)), _LONGEST)

    def forward(self, characters: Tensor) -> Tokens:
        kind, folded = self.read(characters)
        before = functional.pad(kind, (1, -1), value=Kind.LINE_END)
        [spaceless] = self.scripts(characters, "unspaced")
        in_token, is_letter = kind.sign(), kind == Kind.LETTER
        # The space that opens a line is no part of it.
        begun = in_token.cumsum(1) > in_token
        usual = torch.where(spaceless.bool(), Kind.LETTER.value, Kind.SPACE.value)
        marked = (before != usual) & (before != Kind.LINE_END) & is_letter & begun
        begins, _ = self.matching(folded, marked, ~((before == Kind.LETTER) & is_letter))
        ends = functional.pad(begins, (-1, 1), value=1)
        tokens = self.tokens(characters, folded, begins * in_token, ends * in_token)
        return tokens._replace(keys=marked_keys(tokens.keys, marked.gather(1, tokens.starts) & tokens.mask))

    def _learn(self, texts: Iterable[str]) -> Tensor:
        sample = _sample(texts)
        folded = (lower_case(text) if self.options.lowercase else text for text in sample)
        pieces = _pieces([" ".join(text.split()) for text in folded], self.options.size)
        keys = word_keys(sorted(pieces)) if pieces else torch.zeros(0, dtype=torch.int64)
        # Some pieces are never the longest match. Were they kept, new text could be cut into unlearnt tokens.
        self.matching = LongestMatch(keys, _LONGEST)
        return keys[torch.isin(keys, torch.from_numpy(Tokenized.of(sample, self).keys.values))]

    def facts(self) -> dict[str, Any]:
        return {"pieces": self.matching.lookup.size - 1}


def _sample(texts: Iterable[str]) -> list[str]:
    """Excerpts from all over the texts, in bounded memory."""
    generator, sample = random.Random(0), []
    excerpts = (text[start : start + _EXCERPT] for text in texts for start in range(0, len(text), _EXCERPT))
    for number, excerpt in enumerate(excerpts):
        if number < _SAMPLE:
            sample.append(excerpt)
        elif (place := generator.randrange(number + 1)) < _SAMPLE:
            sample[place] = excerpt
    return sample


def _pieces(texts: list[str], size: int) -> set[str]:
    import sentencepiece

    def is_unspaced(text: str) -> bool:
        return bool(Kind.unspaced()[min(ord(text[0]), len(Kind.unspaced()) - 1)])

    def is_clean(text: str) -> bool:
        """Control characters would cut sentencepiece's lines. Joiners, which Persian needs, are not among them."""
        return bool(text) and not _CONTROL.search(text)

    lines = [text if is_unspaced(text) else " " + text for text in texts if is_clean(text)]
    if not lines:
        return set()
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=size + len(set().union(*lines)) + 4,
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentencepiece_length=_LONGEST,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        num_threads=1,
        minloglevel=2,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    found = set()
    for piece in map(learnt.id_to_piece, range(3, len(learnt))):  # the first three are its special tokens
        if len(spelling := piece.removeprefix(_SPACE)) > 1:
            follows_space = spelling != piece
            found.add(MARK + spelling if follows_space == is_unspaced(spelling) else spelling)
    return found
