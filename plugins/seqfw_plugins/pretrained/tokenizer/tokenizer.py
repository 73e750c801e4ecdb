"""A Hugging Face tokenizer as tensor code: steps that rewrite a stream of characters, and a model that cuts it."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.control import dynamic_size
from seqfw.interfaces import Tokenizer, Tokens
from seqfw.layers.flat import previous
from seqfw_plugins.pretrained.tokenizer.added import AddedSpaces, AddedTokens
from seqfw_plugins.pretrained.tokenizer.bpe import Bpe
from seqfw_plugins.pretrained.tokenizer.character_bpe import CharacterBpe
from seqfw_plugins.pretrained.tokenizer.characters import repertoire
from seqfw_plugins.pretrained.tokenizer.composing import Canonical
from seqfw_plugins.pretrained.tokenizer.flat import following
from seqfw_plugins.pretrained.tokenizer.mapping import Mapping
from seqfw_plugins.pretrained.tokenizer.normalising import ReplaceRuns, ReplaceString, Strip
from seqfw_plugins.pretrained.tokenizer.precompiled import Graphemes
from seqfw_plugins.pretrained.tokenizer.reading import read_pipeline
from seqfw_plugins.pretrained.tokenizer.sentencepiece import CharacterMap, LanguageCode, SentencePiece
from seqfw_plugins.pretrained.tokenizer.spelling_keys import SpellingKeys
from seqfw_plugins.pretrained.tokenizer.splitting import Prefix, SplitGpt2, SplitRuns
from seqfw_plugins.pretrained.tokenizer.splitting_gpt4 import SplitGpt4
from seqfw_plugins.pretrained.tokenizer.stream import ADDED, GAP, OPEN, Stored, stream_of
from seqfw_plugins.pretrained.tokenizer.subsets import read_piece_texts, subset
from seqfw_plugins.pretrained.tokenizer.template import Template
from seqfw_plugins.pretrained.tokenizer.trimming import Trimming
from seqfw_plugins.pretrained.tokenizer.unigram import Unigram
from seqfw_plugins.pretrained.tokenizer.wordpiece import WordPiece

# Runs store these names, and the names of the classes' arguments, so neither can change.
_KINDS: dict[str, Callable[..., nn.Module]] = {
    # A step takes a stream and returns one.
    "added tokens": AddedTokens,
    "added spaces": AddedSpaces,
    "mapping": Mapping,
    "canonical": Canonical,
    "graphemes": Graphemes,
    "character map": CharacterMap,
    "language code": LanguageCode,
    "strip": Strip,
    "replace runs": ReplaceRuns,
    "replace string": ReplaceString,
    "prefix": Prefix,
    "split runs": SplitRuns,
    "split gpt2": SplitGpt2,
    "split gpt4": SplitGpt4,
    # A model returns the stream that it cut, and each piece's first place and id. A boundary is a piece too.
    "wordpiece": WordPiece,
    "bpe": Bpe,
    "character bpe": CharacterBpe,
    "unigram": Unigram,
    "sentencepiece": SentencePiece,
}


class HubTokenizer(Tokenizer):
    """`load` gives the checkpoint's `tokenizers.Tokenizer`. It is called only while a run is built, and
    where one of format 1 or 2 is trimmed."""

    def __init__(self, options: plugin.Options, texts: Iterable[str], line_ends: bool, load: Callable[[], Any]) -> None:
        super().__init__(options, texts, line_ends)
        stored: Stored = self.fitted("pipeline", lambda: self._with_spellings(load()))
        self.stored, self._load = stored, load
        self.spelling = SpellingKeys(stored["model"]["pieces"]) if "spelling keys" in stored else None
        self.steps = nn.Sequential(*map(_module, stored["steps"].values()))
        self.model = _module(stored["model"])
        self.trimming = Trimming(**stored["trimming"]) if stored["trimming"] else None
        self.unknown: int | None = stored["model"].get("unknown")
        """The id of what the vocabulary cannot spell. Byte-level BPE can spell anything."""
        template: Stored = {key: tuple(x) if isinstance(x, list) else x for key, x in stored["template"].items()}
        self.template = Template(**template)

    def read(self, tokenizer: Any) -> Stored:
        """The tables that a run stores."""
        return read_pipeline(tokenizer)

    def _with_spellings(self, tokenizer: Any) -> Stored:
        return self.read(tokenizer) | {"spellings": read_piece_texts(tokenizer)}

    def spellings(self) -> list[str]:
        """By id, each piece's text. A file holds none of them."""
        if "spellings" not in self.stored:
            self.stored = self.stored | {"spellings": read_piece_texts(self._load())}
        return list(self.stored["spellings"])

    def keep(self, kept: Tensor) -> None:
        """From now on, it gives only the ids that are `kept`, bool [ids]."""
        model = subset(self.stored["model"], kept)
        self.model, self.spelling = _module(model), SpellingKeys(model["pieces"]) if self.spelling else None

    def forward(self, characters: Tensor) -> Tokens:
        """The pieces, with no special tokens. A piece's key is its id plus 1."""
        return self.cut(characters)[0]

    def cut(self, characters: Tensor) -> tuple[Tokens, Tensor]:
        """The pieces, and [batch, tokens] 1 at each that is the first of one of the pre-tokenizer's words."""
        stream, firsts, ids = self.model(self.steps(stream_of(characters)))
        points, starts, _ = stream.at(firsts)
        ends = stream.ends.gather(0, following(firsts, 1) - 1)  # the last piece is a gap, and needs none
        ids = torch.where(points < GAP, ids, points - ADDED)  # below 0 for a boundary that is no added token
        keys = self.spelling(stream, firsts) if self.spelling else ids + 1
        real = (ids >= 0).long()
        opens = (points.maximum(previous(points)) >= GAP).long()

        row = (points == OPEN).long().cumsum(0) - 1
        lengths = characters.new_zeros(characters.shape[0]).scatter_add(0, row, real)
        columns = torch.arange(dynamic_size(lengths), device=lengths.device)
        mask = (columns < lengths[:, None]).long()
        numbers = ((lengths.cumsum(0) - lengths + 1)[:, None] + columns) * mask  # from 1, and 0 for padding
        places = functional.pad(real.nonzero().flatten(), (1, 0)).take(numbers)
        # Each by itself, so that a file leaves out those that its head does not use.
        keys, starts, ends, opens = (part.take(places) * mask for part in (keys, starts, ends, opens))
        tokens = Tokens(characters, characters, keys, starts, ends, lengths)
        if self.trimming:
            starts, ends = self.trimming(self.indexes(tokens), starts, ends)
            tokens = tokens._replace(starts=starts * mask, ends=ends * mask)
        return tokens, opens

    def indexes(self, tokens: Tokens) -> Tensor:
        """[batch, tokens] The checkpoint's own ids."""
        return self.spelling.indexes(tokens.keys) if self.spelling else (tokens.keys - 1).clamp(min=0)

    def characters(self) -> Iterable[str]:
        # U+FFFD can stand for none of them: it has bytes of its own, and most normalisers drop it.
        return [repertoire()]


def _module(stored: Stored) -> nn.Module:
    return _KINDS[stored["kind"]](**{name: value for name, value in stored.items() if name != "kind"})
