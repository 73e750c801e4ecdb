"""Finds the span of a passage that answers a question."""

import math
from collections.abc import Iterable
from typing import Protocol, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seqfw import SeqfwError, plugin
from seqfw.data import Array, Example
from seqfw.interfaces import Batches, Column, Dataset, Encoder, Head, Slots, SpanDecoder, Tokens
from seqfw.layers import Corpus, Dropout, TextStack, required
from seqfw_plugins.parts.ngram_keys import NGRAM_BASE
from seqfw_plugins.parts.ngrams import Ngrams
from seqfw_plugins.parts.trained_output import adopt, needs_training, trained_output
from seqfw_plugins.qa.matching import Matching
from seqfw_plugins.qa.task import QaTask

Batch = tuple[Tokens, Tokens, Tensor]


class ReadsInContext(Protocol):
    """A representation that reads the question and the passage together, and so needs no matching."""

    first_window: int
    """The most tokens that it reads of the first text."""

    def in_context(self, first: Tokens, tokens: Tokens) -> Tensor:
        """[batch, tokens, size] The vectors of `tokens`, read after `first`."""


class Qa(Head):
    class Options(plugin.Options):
        decoder: plugin.Part = plugin.slot("decoder", "span")
        """A decoder of spans."""
        attention: plugin.Part = plugin.slot("attention", "multiplicative")
        """How the passage reads the question, unless the representation reads the two together."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the question's states, and on the vectors that the decoder gets."""
        question_length: int = Field(64, ge=1)
        """A question's later tokens are not read, and its answer is marked as truncated."""

    task = QaTask()
    slots = {"tokenizer": "words", "representation": "embedding", "encoder": "recurrent"}

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        texts = list(dict.fromkeys(data.column("question", "context")))  # a passage has several questions
        self.stack = TextStack({**slots, "encoder": None}, texts)
        representation, size = self.stack.representation, self.stack.size
        self.matching = self.encoder = None
        first_window = getattr(representation, "first_window", 0)  # which `ReadsInContext` has
        self.question_length = min(options.question_length, first_window or options.question_length)
        if not first_window:
            words = self.fitted("rarity", lambda: _rarity(self.stack.corpus))
            self.matching = Matching(size, required(slots, "encoder"), options.attention, options.dropout, **words)
        elif encoder := slots["encoder"]:
            self.encoder = encoder.create(Encoder, size)
        self.dropout = Dropout(options.dropout)
        self.decoder = options.decoder.create(SpanDecoder, (self.matching or self.encoder or self.stack).size)
        if self.building and not data.train:
            adopt(self.decoder, trained_output(representation, "qa"))

    @classmethod
    def needs_data(cls, options: plugin.Options, slots: Slots) -> bool:
        return needs_training(slots)

    def forward(self, question: Tensor, context: Tensor) -> dict[str, Tensor]:
        asked, passage = self.stack.tokenizer(question), self.stack.tokenizer(context)
        spans, score = self.decoder(self._vectors(asked, passage), passage.lengths)
        offsets = torch.cat([passage.starts.gather(1, spans[:, :1]), passage.ends.gather(1, spans[:, 1:])], 1)
        truncated = (asked.lengths > self.question_length).long()
        return {"offsets": offsets, "score": score * (passage.lengths > 0), "truncated": truncated}

    def _vectors(self, question: Tokens, passage: Tokens) -> Tensor:
        question = question.head(self.question_length)
        if self.matching:
            vectors = self.matching(question, self.stack(question), passage, self.stack(passage))
        else:
            vectors = cast(ReadsInContext, self.stack.representation).in_context(question, passage)
            vectors = self.encoder(vectors, passage.lengths) if self.encoder else vectors
        return self.dropout(vectors)  # type: ignore[no-any-return]

    def batches(self, examples: Iterable[Example]) -> Batches:
        located = [example for example in examples if example["answers"]]
        if not located:
            raise SeqfwError("No answer of the training data was found in its passage, so there is nothing to learn.")
        distinct = {text: number for number, text in enumerate(dict.fromkeys(Column(located, ("context",))))}
        passage_of = np.array([distinct[example["context"]] for example in located])
        questions, passages = self.stack.tokenize_all(Column(located, ("question",))), self.stack.tokenize_all(distinct)
        bounds = np.array([(start, start + len(text)) for start, text in (item["answers"][0] for item in located)])
        starts, ends = (bounds + passages.characters.offsets[passage_of, None]).T
        firsts, lasts = np.searchsorted(passages.ends, starts, "right"), np.searchsorted(passages.starts, ends) - 1
        lengths = passages.lengths[passage_of]
        spans = np.c_[firsts, lasts] - passages.keys.offsets[passage_of, None]
        spans = spans.clip(0, (lengths[:, None] - 1).clip(min=0))

        def collate(rows: Array) -> Batch:
            return questions.batch(rows), passages.batch(passage_of[rows]), torch.from_numpy(spans[rows])

        return Batches(lengths + questions.lengths, collate)

    def loss(self, batch: Batch) -> Tensor:
        question, passage, spans = batch
        return self.decoder.loss(self._vectors(question, passage), passage.lengths, spans)


def _rarity(corpus: Corpus) -> dict[str, Tensor]:
    found = Ngrams("words", 1, 1, marks=False).count_documents(corpus, 2, 50_000)
    texts = len(corpus.tokenized) + 1
    return {"keys": found["keys"] - NGRAM_BASE, "rarity": (texts / found["documents"]).log() / math.log(texts)}
