"""A learnt vector for each word."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus, Dropout, Lookup, Words, add_counts
from seqfw_plugins.formats.word_vectors import read_entries
from seqfw_plugins.parts.representations.word_vectors import fit_vectors, in_bytes


class Embedding(Representation):
    class Options(plugin.Options):
        dim: int = Field(100, ge=1)
        """The vectors' width, unless `vectors` gives it."""
        min_count: int = Field(1, ge=1)
        """Rarer words share the unknown word's vector."""
        max_words: int = Field(100_000, ge=1)
        """The commonest words are kept."""
        unknown: float = Field(0.5, ge=0)
        """In training, a word seen n times is taken for unknown with chance `unknown` / (`unknown` + n)."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the vectors."""
        scale: float = Field(0.1, gt=0)
        """The standard deviation of the first weights."""
        vectors: Path | None = None
        """Start from a `vectors` run, or a word2vec, GloVe or fastText .vec file. The run keeps a copy."""
        checkpoint: str | None = None
        """Start from a pretrained model's table of pieces, reduced to `dim`: a Hugging Face name or a folder."""
        frozen: bool = False
        """Do not train `vectors` further."""
        extra_words: int = Field(50_000, ge=0)
        """How many words of `vectors` or `checkpoint` are kept besides those of the training data."""

        def without_effect(self) -> dict[str, str]:
            if self.vectors:
                return dict.fromkeys(("dim", "scale"), "`vectors` gives the first weights")
            if self.checkpoint:
                return {"scale": "`checkpoint` gives the first weights"}
            return {"extra_words": "there are no `vectors` and no `checkpoint` to take words from"}

    forgetting: Tensor
    ready: Tensor | None

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        if options.vectors and options.checkpoint:
            raise SeqfwError(f"{self.title} starts from `vectors` or from `checkpoint`. Set one of them to none.")
        if options.frozen and not (options.vectors or options.checkpoint):
            raise SeqfwError(f"{self.title} is frozen, so it needs `vectors`.")

        def count() -> dict[str, Any]:
            words = corpus.words(options.min_count, options.max_words)
            return {"keys": words.keys, "counts": words.counts} | self._ready_vectors(words, corpus)

        def grow(earlier: dict[str, Any]) -> dict[str, Any]:
            if "vectors" in earlier:  # its extra words stand in for the new ones
                return earlier
            counted = count()
            keys, counts = add_counts(earlier["keys"], earlier["counts"], counted["keys"], counted["counts"])
            return {"keys": keys, "counts": counts}

        self.words = self.fitted("words", count, grow=grow)
        self.lookup = Lookup(self.words["keys"])
        self.register_buffer("ready", self.words.get("vectors"), persistent=False)
        self.size = options.dim if self.ready is None else self.ready.shape[1]
        # Over ready vectors, the table learns a correction. So weight decay leads back to them, and a word that
        # is taken for unknown looks as those do that the training data lacks.
        counts = torch.cat([torch.ones(1), self.words["counts"]])[: 1 if options.frozen else None]
        self.table = nn.Embedding(len(counts), self.size).requires_grad_(not options.frozen)
        nn.init.normal_(self.table.weight, std=options.scale if self.ready is None else 0)
        self.register_buffer("forgetting", options.unknown / (options.unknown + counts), persistent=False)
        self.dropout = Dropout(options.dropout)

    def _ready_vectors(self, words: Words, corpus: Corpus) -> dict[str, Any]:
        options, extra = self.options, self.options.extra_words
        if options.vectors:
            return fit_vectors(read_entries(options.vectors), options.vectors, words, corpus, extra)
        if not options.checkpoint:
            return {}
        assert self.part
        # The plugin that reads checkpoints builds on this one, so it is found by its name.
        pretrained = self.part.registry.find("representation", "seqfw:pretrained").load()
        spellings = corpus.words(1, options.max_words + extra // 2).spellings
        entries = pretrained.word_vectors(options.checkpoint, self.part.registry, spellings, extra, options.dim)
        return in_bytes(fit_vectors(entries, options.checkpoint, words, corpus, extra))

    def forward(self, tokens: Tokens) -> Tensor:
        index = self.lookup(tokens.keys)
        learnt = index if self.ready is None else index * (index < len(self.forgetting))
        if self.training and self.options.unknown:
            learnt = learnt * (torch.rand(index.shape, device=index.device) >= self.forgetting[learnt])
        vectors: Tensor = self.table(learnt)
        if self.ready is not None:
            vectors = vectors + functional.embedding(index, self.ready).float() * self.words.get("step", 1.0)
        dropped: Tensor = self.dropout(vectors)
        return dropped

    def facts(self) -> dict[str, Any]:
        covered = {"the vectors cover": self.words["coverage"]} if self.ready is not None else {}
        return {"words": self.lookup.size - 1} | covered

    def characters(self) -> Iterable[str]:
        return [self.words.get("characters", "")]
