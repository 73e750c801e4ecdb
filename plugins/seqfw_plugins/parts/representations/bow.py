"""Counts of word and character n-grams: one sparse vector for a whole text."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import AfterValidator, Field, model_validator
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Column, Representation, Sparse, Tokens
from seqfw.layers import Corpus, Lookup
from seqfw_plugins.parts.joined import UNIT, Joined, totals
from seqfw_plugins.parts.ngrams import Ngrams, tally
from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer

_LONG_TEXT = 300
LEAST_NORM = 1e-12
_SALT = 0x9E3779B97F4B7


def _ordered(orders: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= orders[0] <= orders[1] <= 16:
        raise ValueError("give the shortest and the longest n, from 1 to 16, such as [1, 2]")
    return orders


Orders = Annotated[tuple[int, int], AfterValidator(_ordered)]


@dataclass(frozen=True)
class _Block:
    """The n-grams of one unit, which are normalised by themselves."""

    ngrams: Ngrams
    scale: float
    salt: int
    """Is added to its keys, so that in the one table for all blocks it finds only its own."""
    features: slice


class BagOfWords(Representation):
    class Options(plugin.Options):
        words: Orders | None = (1, 1)
        """The shortest and longest n-grams of tokens."""
        characters: Orders | None = None
        """The shortest and longest n-grams of characters."""
        marks: bool = False
        """N-grams may include the text's start and end."""
        min_documents: int = Field(1, ge=1)
        """Word n-grams that occur in fewer training texts are dropped."""
        character_min_documents: int = Field(2, ge=1)
        """The same, for character n-grams."""
        max_features: int = Field(250_000, ge=1)
        """The commonest n-grams are kept: so many of words, and as many of characters."""
        tf: Literal["count", "frequency", "log", "binary", "occurrences", "auto"] = "count"
        """An n-gram's count c becomes c, c / the text's number of tokens, 1 + ln c, or 1. `occurrences` is c too, but
        the norm takes each occurrence by itself, which needs no sorting and is faster. `auto` is that, or `binary` for
        pairs and for texts of over 300 characters on average."""
        norm: Literal["none", "l2"] = "none"
        """`l2` gives the words' vector length 1, and the characters' too."""
        character_weight: float = Field(0.75, gt=0)
        """Multiplies the characters' vector."""
        few_texts: int = Field(2500, ge=0)
        """With fewer training texts than this, parts of words say more than their order. So n-grams of characters then
        are one shorter, stay inside words and weigh half as much again, and all are kept."""

        @model_validator(mode="after")
        def _has_features(self) -> Self:
            if not (self.words or self.characters):
                raise ValueError("`words` and `characters` cannot both be none")
            return self

        def without_effect(self) -> dict[str, str]:
            if not self.characters:
                idle = ("character_min_documents", "character_weight", "few_texts")
                return dict.fromkeys(idle, "there are no n-grams of characters")
            return {} if self.words else {"min_documents": "there are no n-grams of words"}

    per_token = False
    sparse = True
    scales: Tensor
    weights: Tensor

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        texts = self.fitted("texts", lambda: len(corpus.tokenized))
        few = texts < options.few_texts
        self.within_words = few
        self.tf = self.fitted("tf", lambda: _chosen_tf(corpus)) if options.tf == "auto" else options.tf
        characters = options.characters
        if few and characters:
            characters = max(characters[0] - 1, 1), max(characters[1] - 1, 1)
        wanted: dict[str, tuple[Ngrams, int, float]] = {}  # with the fewest documents, and the vector's weight
        if options.words:
            wanted["words"] = Ngrams("words", *options.words, options.marks), options.min_documents, 1
        if characters:
            least = 1 if few else options.character_min_documents
            weight = options.character_weight * (1.5 if few else 1)
            wanted["characters"] = Ngrams("characters", *characters, options.marks), least, weight

        def count(unit: str) -> dict[str, Tensor]:
            ngrams, least, _ = wanted[unit]
            return ngrams.count_documents(corpus, least, options.max_features, within_words=few)

        def grow(added: dict[str, Any]) -> dict[str, Any]:
            """New n-grams get blocks of their own, so that the earlier ones keep their places and their values."""
            added = dict(added)
            for unit in wanted:
                found = count(unit)
                known = [first[unit], *(block for block in added.values() if block["unit"] == unit)]
                new = ~torch.isin(found["keys"], torch.cat([block["keys"] for block in known]))
                if new.any():
                    block = {name: column[new] for name, column in found.items()}
                    added[str(len(added))] = block | {"unit": unit, "texts": len(corpus.tokenized)}
            return added

        first = {unit: self.fitted(unit, partial(count, unit)) for unit in wanted}
        later: dict[str, Any] = self.fitted("added", dict, grow=grow)
        counted: list[dict[str, Any]] = [{**found, "unit": unit, "texts": texts} for unit, found in first.items()]
        counted += later.values()
        # A built-in tokenizer's keys are unlike those of characters, so its first blocks spare the salt's nodes.
        unsalted = len(first) if isinstance(corpus.tokenizer, BoundaryTokenizer) else 1
        self.blocks: list[_Block] = []
        self.size = 0
        keys, documents, weights = [], [], []
        for number, found in enumerate(counted):
            ngrams, _, scale = wanted[found["unit"]]
            start = self.size + 1  # each begins with a feature that is unused
            self.size = start + len(found["keys"])
            block = _Block(ngrams, scale, number * _SALT * (number >= unsalted), slice(start, self.size))
            self.blocks.append(block)
            keys.append(functional.pad(found["keys"] + block.salt, (1, 0), value=number * _SALT))
            documents.append(functional.pad(found["documents"], (1, 0)))
            weights.append(functional.pad(self.weigh(found["documents"], found["texts"]), (1, 0)))
        self.lookup = Lookup(torch.cat(keys)[1:], hashed=True)
        self.documents = torch.cat(documents)
        self.orders = max(block.ngrams.orders for block in self.blocks)
        self.heaviest = float(weights[0].max())
        self.register_buffer("weights", torch.cat(weights), persistent=False)
        self.register_buffer("scales", torch.tensor([float(block.scale) for block in self.blocks]), persistent=False)

    def weigh(self, documents: Tensor, texts: int) -> Tensor:
        """Each n-gram's weight, given the number of the training `texts` that it occurs in."""
        return torch.ones(len(documents))

    def forward(self, tokens: Tokens) -> Sparse:
        indices, values = zip(*(self._vector(block, tokens) for block in self.blocks), strict=True)
        return Sparse(torch.cat(indices, 1), torch.cat(values, 1))

    def _vector(self, block: _Block, tokens: Tokens) -> Sparse:
        tf = self.tf
        indices, values = tally(self._find(block, block.ngrams.keys(tokens)), self.size, counted=tf != "binary")
        if tf == "log":
            values = values.clamp(max=1) + values.clamp(min=1).log()
        elif tf == "frequency":
            values = values / tokens.lengths.clamp(min=1)[:, None]
        weights = self.weights.gather(0, indices.flatten()).reshape_as(indices)
        vector = values * weights
        if self.options.norm == "l2":
            measured = values.sqrt() * weights if tf == "occurrences" else vector
            vector = vector / torch.linalg.vector_norm(measured, dim=1, keepdim=True).clamp(min=LEAST_NORM)
        return Sparse(indices, vector * block.scale)

    def _find(self, block: _Block, keys: Tensor) -> Tensor:
        indices: Tensor = self.lookup(keys + block.salt)
        return indices

    @property
    def adds_up(self) -> bool:
        """Whether a text's vector and its squared norms are sums over its `occurrences`."""
        is_sum = self.tf == "occurrences" or (self.tf == "count" and self.options.norm == "none")
        return is_sum and type(self).forward is BagOfWords.forward

    def occurrences(self, joined: Joined) -> tuple[Tensor, list[Tensor]]:
        """Along the blocks' rows, end to end: [orders × places] the features that start there; and each row's marks."""
        rows = []
        for block in self.blocks:
            keys = [order + block.salt for order in block.ngrams.row_keys(joined)]
            rows.append(keys + [keys[0] * 0] * (self.orders - len(keys)))
        indices = self.lookup.find(torch.cat([keys[order] for order in range(self.orders) for keys in rows]))
        return indices, [block.ngrams.row(joined).marks for block in self.blocks]

    def known_share(self, tokens: Tokens | Joined, copies: Tensor | None = None) -> Tensor:
        """[batch] The share of a text's n-grams that are known, by weight: of words, or failing those of characters.

        Training texts are judged as new ones would be, given how many `copies` [batch] of each were counted.
        """
        ngrams = self.blocks[0].ngrams
        keys = ngrams.own_keys(tokens, self.within_words)
        keys = keys if isinstance(tokens, Joined) else keys.flatten(1)
        known = torch.zeros_like(keys, dtype=torch.float32)
        for block in (block for block in self.blocks if block.ngrams == ngrams):
            indices = self._find(block, keys)
            if copies is not None and len(documents := self.documents[block.features]):
                others = self.documents.to(keys.device)[indices] - copies[:, None]
                indices = indices * (others >= documents.min().item())
            known = known + self.weights.gather(0, indices.flatten()).reshape_as(indices)
        both = torch.stack([known, ((known == 0) & (keys != 0)).float() * self.heaviest])
        if isinstance(tokens, Joined):
            sums = totals(both.sum(1) * UNIT, [ngrams.row(tokens).marks]).reshape(2, tokens.size)
        else:
            sums = both.sum(2)
        return sums[0] / sums.sum(0).clamp(min=1e-12)

    def feature_names(self, tokens: Tokens) -> dict[int, str]:
        names: dict[int, str] = {}
        for block in self.blocks:
            indices = self._find(block, block.ngrams.keys(tokens)).flatten()
            names |= dict(zip(indices.tolist(), block.ngrams.spellings(tokens), strict=True))
        return names

    def facts(self) -> dict[str, Any]:
        sizes = Counter[str]()
        for block in self.blocks:
            sizes[f"n-grams of {block.ngrams.unit}"] += len(self.documents[block.features])
        return dict(sizes) | ({"tf": self.tf} if self.options.tf == "auto" else {})


def _chosen_tf(corpus: Corpus) -> str:
    """In a long text, what is repeated would drown the rest. Pairs are sorted anyway, to be compared."""
    paired = isinstance(corpus.texts, Column) and len(corpus.texts.fields) > 1
    return "binary" if paired or corpus.tokenized.characters.lengths.mean() > _LONG_TEXT else "occurrences"
