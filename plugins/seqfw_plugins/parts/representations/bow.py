"""Counts of word and character n-grams: one sparse vector for a whole text."""

from collections import Counter
from functools import partial
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import AfterValidator, Field, model_validator
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Column, Representation, Sparse, Tokens
from seqfw.layers import Corpus, Lookup
from seqfw_plugins.parts.joined import LINE, Joined
from seqfw_plugins.parts.ngrams import Ngrams, tally

_LONG_TEXT = 300
_LEAST_NORM = 1e-12


def _ordered(orders: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= orders[0] <= orders[1] <= 16:
        raise ValueError("give the shortest and the longest n, from 1 to 16, such as [1, 2]")
    return orders


Orders = Annotated[tuple[int, int], AfterValidator(_ordered)]


class _Block(nn.Module):
    """The n-grams of one unit, which are normalised by themselves."""

    weights: Tensor

    def __init__(self, ngrams: Ngrams, found: dict[str, Tensor], weights: Tensor, scale: float, offset: int) -> None:
        super().__init__()
        self.ngrams, self.scale, self.offset = ngrams, scale, offset
        self.lookup = Lookup(found["keys"])
        self.documents = found["documents"]
        self.register_buffer("weights", torch.cat([torch.zeros(1), weights]), persistent=False)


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
    members: Tensor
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
        self.blocks: list[_Block] = nn.ModuleList()  # type: ignore[assignment]
        self.size = 0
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

        def add_block(unit: str, found: dict[str, Tensor], texts: int) -> None:
            ngrams, _, scale = wanted[unit]
            self.blocks.append(_Block(ngrams, found, self.weigh(found["documents"], texts), scale, self.size))
            self.size += self.blocks[-1].lookup.size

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
        for unit, found in first.items():
            add_block(unit, found, texts)
        later: dict[str, Any] = self.fitted("added", dict, grow=grow)
        for block in later.values():
            add_block(block["unit"], block, block["texts"])

        # For `occurrences`. `members` [a line's entries, blocks] is 1 at each entry's block.
        orders = torch.tensor([block.ngrams.orders for block in self.blocks])
        members = torch.eye(len(orders)).repeat_interleave(orders, 0).repeat(LINE, 1)
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("scales", torch.tensor([float(block.scale) for block in self.blocks]), persistent=False)
        self.register_buffer("weights", torch.cat([block.weights for block in self.blocks]), persistent=False)

    def weigh(self, documents: Tensor, texts: int) -> Tensor:
        """Each n-gram's weight, given the number of the training `texts` that it occurs in."""
        return torch.ones(len(documents))

    def forward(self, tokens: Tokens) -> Sparse:
        indices, values = zip(*(self._vector(block, tokens) for block in self.blocks), strict=True)
        return Sparse(torch.cat(indices, 1), torch.cat(values, 1))

    def _vector(self, block: _Block, tokens: Tokens) -> Sparse:
        tf = self.tf
        indices, values = tally(block.lookup(block.ngrams.keys(tokens)), block.lookup.size, counted=tf != "binary")
        if tf == "log":
            values = values.clamp(max=1) + values.clamp(min=1).log()
        elif tf == "frequency":
            values = values / tokens.lengths.clamp(min=1)[:, None]
        weights = block.weights.gather(0, indices.flatten()).reshape_as(indices)
        vector = values * weights
        if self.options.norm == "l2":
            measured = values.sqrt() * weights if tf == "occurrences" else vector
            vector = vector / torch.linalg.vector_norm(measured, dim=1, keepdim=True).clamp(min=_LEAST_NORM)
        return Sparse(indices + block.offset, vector * block.scale)

    @property
    def margin(self) -> int | None:
        """What `occurrences` needs between `Joined` texts. None where a vector is not a sum over occurrences."""
        adds_up = self.tf == "occurrences" or (self.tf == "count" and self.options.norm == "none")
        if not adds_up or type(self).forward is not BagOfWords.forward:
            return None
        return max(1, *(block.ngrams.longest - 1 for block in self.blocks))

    def occurrences(self, joined: Joined) -> Sparse:
        """[lines, entries] The lines of a text add up to what `forward` gives. Nothing is sorted."""
        found = []
        for block in self.blocks:
            keys = block.ngrams.keys(joined)
            indices = block.lookup(keys.flatten()) + block.offset
            found.append(block.ngrams.at_characters(indices.reshape(len(keys), -1), joined))
        indices = torch.cat(found).T.flatten()
        values = self.weights.gather(0, indices).reshape(-1, len(self.members))
        scales = self.scales
        if self.options.norm == "l2":
            squares = (values * values) @ self.members  # [lines, blocks]
            texts = joined.texts.expand_as(squares)
            least = squares.new_full((joined.size, len(self.blocks)), _LEAST_NORM**2)
            scales = scales / least.scatter_add(0, texts, squares).sqrt().gather(0, texts)
        return Sparse(indices.reshape(-1, len(self.members)), values * (scales @ self.members.T))

    def known_share(self, tokens: Tokens | Joined, copies: Tensor | None = None) -> Tensor:
        """[batch] The share of a text's n-grams that are known, by weight: of words, or failing those of characters.

        Training texts are judged as new ones would be, given how many `copies` [batch] of each were counted.
        """
        ngrams = self.blocks[0].ngrams
        keys = ngrams.own_keys(tokens, self.within_words)
        keys = keys if isinstance(tokens, Joined) else keys.flatten(1)
        known = torch.zeros_like(keys, dtype=torch.float32)
        for block in (block for block in self.blocks if block.ngrams == ngrams):
            indices = block.lookup(keys)
            if copies is not None and len(block.documents):
                others = block.documents.to(keys.device)[indices - 1] - copies[:, None]
                indices = indices * (others >= block.documents.min().item())
            known = known + block.weights.gather(0, indices.flatten()).reshape_as(indices)

        def total(values: Tensor) -> Tensor:
            if not isinstance(tokens, Joined):
                return values.sum(1)
            lines = ngrams.at_characters(values.sum(0, keepdim=True), tokens).reshape(-1, LINE)
            return values.new_zeros(tokens.size).scatter_add(0, tokens.texts.flatten(), lines.sum(1))

        unknown = total(((known == 0) & (keys != 0)).float()) * self.blocks[0].weights.max()
        return total(known) / (total(known) + unknown).clamp(min=1e-12)

    def feature_names(self, tokens: Tokens) -> dict[int, str]:
        names: dict[int, str] = {}
        for block in self.blocks:
            indices = block.lookup(block.ngrams.keys(tokens)).flatten() + block.offset
            names |= dict(zip(indices.tolist(), block.ngrams.spellings(tokens), strict=True))
        return names

    def facts(self) -> dict[str, Any]:
        sizes = Counter[str]()
        for block in self.blocks:
            sizes[f"n-grams of {block.ngrams.unit}"] += block.lookup.size - 1
        return dict(sizes) | ({"tf": self.tf} if self.options.tf == "auto" else {})


def _chosen_tf(corpus: Corpus) -> str:
    """In a long text, what is repeated would drown the rest. Pairs are sorted anyway, to be compared."""
    paired = isinstance(corpus.texts, Column) and len(corpus.texts.fields) > 1
    return "binary" if paired or corpus.tokenized.characters.lengths.mean() > _LONG_TEXT else "occurrences"
