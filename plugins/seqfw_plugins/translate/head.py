"""Text to text: an encoder reads the source, and a search drives a decoder."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.data import Example
from seqfw.interfaces import (
    IGNORED,
    Column,
    Dataset,
    Head,
    Memory,
    Search,
    Slots,
    StepDecoder,
    Tokenizer,
    Tokens,
    Trace,
)
from seqfw.layers import Corpus, TextStack, Tokenized, Vocabulary
from seqfw.tasks import Predictor, Scores
from seqfw_plugins.parts.decoders.transformer import Transformer
from seqfw_plugins.parts.generation import decoding, mean_perplexity, searched, trace_steps
from seqfw_plugins.translate.batches import Batch, Pairs
from seqfw_plugins.translate.by_sentence import BySentence, reads_sentences
from seqfw_plugins.translate.task import TranslateTask

_SLACK = 10


class Translate(Head):
    class Options(plugin.Options):
        target_tokenizer: plugin.Part = plugin.slot("tokenizer", "subwords")
        """Cuts the targets into the tokens that are generated."""
        max_words: int = Field(50_000, ge=1)
        """The commonest target tokens are kept."""
        decoder: plugin.Part | None = plugin.slot("decoder", "transformer")
        """A decoder that goes step by step. With none, the representation `generator` writes."""
        search: plugin.Part = plugin.slot("search", "beam")
        """Chooses the tokens."""
        max_length: int = Field(512, ge=1)
        """The default of the input `max_length`: the most tokens in an answer."""
        label_smoothing: float = Field(0.1, ge=0, lt=1)
        """The share of each target that is spread over all tokens."""
        teacher_forcing: float = Field(1.0, ge=0, le=1)
        """In training, the share of the decoder's inputs that are gold. The rest are its own guesses."""
        scheduled_sampling: bool = False
        """That share begins at 1, and falls to `teacher_forcing` as training goes on."""
        unfinished: float = Field(0.1, ge=0, le=1)
        """In training, the chance that both sides of a pair lose their final stop, as typed text often does."""
        by_sentence: bool | None = None
        """Translates each sentence of a text by itself. By default, where the training pairs are single sentences."""

        def without_effect(self) -> dict[str, str]:
            if not self.decoder:
                idle = ("target_tokenizer", "max_words", "teacher_forcing", "scheduled_sampling", "unfinished")
                return dict.fromkeys(idle, "a checkpoint writes the answer, with its own pieces and way of training")
            found = {"scheduled_sampling": "head.teacher_forcing is 1"} if self.teacher_forcing == 1 else {}
            if issubclass(self.decoder.cls, Transformer):
                found["decoder.context"] = "a translator's decoder attends to all that it has written"
            return found

    task = TranslateTask()
    slots = {"tokenizer": "subwords", "representation": "embedding", "encoder": "transformer"}

    @classmethod
    def class_for(cls, options: Any) -> type[Head]:
        if options.decoder:
            return cls
        from seqfw_plugins.translate.pretrained import PretrainedTranslate  # only this needs the plugin `pretrained`

        return PretrainedTranslate

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        assert options.decoder
        self.stack = TextStack(slots, data.column("source"))
        self.tokenizer = options.target_tokenizer.create(Tokenizer, data.column("target"), False)
        targets = Corpus(data.column("target"), self.tokenizer)
        self.vocabulary = Vocabulary(self, targets, options.max_words)
        self.growth: int = self.fitted("growth", lambda: _growth(self.stack.corpus.tokenized, targets.tokenized))
        self.decoder = options.decoder.create(StepDecoder, self.vocabulary, self.stack.size)
        self.search = options.search.create(Search)
        self.settings = {"max_length": options.max_length, **self.search.settings}
        self.by_sentence = BySentence(self.vocabulary.strings) if reads_sentences(self, data) else None
        self.strings = {"pieces": (self.by_sentence or self.vocabulary).strings}

    def forward(self, text: Tensor, max_length: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        if self.by_sentence:
            return self.by_sentence.translate(self._translate, text, max_length=max_length, **settings)
        return self._translate(text, max_length, **settings)

    def _translate(self, text: Tensor, max_length: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        source = self.stack.tokenizer(text)
        # A row's limit comes from its own source, so its batch mates cannot change its answer.
        limits = torch.minimum(source.lengths * self.growth + _SLACK, max_length) * (source.lengths > 0)
        first = torch.full_like(limits, Vocabulary.BOUNDARY)
        search = decoding(self.decoder, self.vocabulary, first, self._start(source), limits, Vocabulary.BOUNDARY)
        tokens, score = searched(self.search, search, first[:, None], settings)
        truncated = ((tokens == Vocabulary.BOUNDARY).sum(1) == 0) & (source.lengths > 0)
        return {"pieces": self.vocabulary.pieces(tokens, first > 0), "score": score, "truncated": truncated.long()}

    def _start(self, source: Tokens) -> tuple[Tensors, Tensors]:
        states = self.stack(source)
        return self.decoder.start(states, Memory(states, source.mask, self.stack.last(states, source.lengths)))

    def batches(self, examples: Iterable[Example]) -> Pairs:
        targets = Tokenized.of(Column(examples, ("target",)), self.tokenizer)
        sources = self.stack.tokenize_all(Column(examples, ("source",)))
        return Pairs(sources, self.vocabulary.encode(targets), self.vocabulary.strings, self.options.unfinished)

    def training_step(self, batch: Batch, carried: Tensors, progress: float) -> tuple[Tensor, Tensors]:
        source, tokens, targets = batch
        state, constants = self._start(source)
        if own := (1 - self.options.teacher_forcing) * (progress if self.options.scheduled_sampling else 1):
            # The guesses come from a first pass over the gold tokens, so that both passes stay parallel.
            with torch.no_grad():
                guesses = self.decoder.unroll(tokens, state, constants)[0].argmax(2).roll(1, 1)
            guesses[:, 0] = Vocabulary.BOUNDARY
            tokens = torch.where(torch.rand(tokens.shape, device=tokens.device) < own, guesses, tokens)
        loss, _ = self.decoder.loss(tokens, targets, state, constants, self.options.label_smoothing)
        return loss / (targets != IGNORED).sum(), ()

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        def summed_loss(batch: Batch) -> Tensor:
            source, tokens, targets = batch
            return self.decoder.loss(tokens, targets, *self._start(source))[0]

        return mean_perplexity(self.batches(examples), summed_loss, self.vocabulary.counts.device)

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        text, pieces = inputs[0], outputs["pieces"][0]
        if self.by_sentence:  # the first sentence alone
            text = text[:, : max(int(self.by_sentence.splitter(text).ends[0]), 1)]
            pieces = pieces[(pieces >= len(self.vocabulary.strings)).cumsum(0) == 0]
        made = pieces % self.vocabulary.size
        tokens = torch.cat([made.new_full((1,), Vocabulary.BOUNDARY), made[made > Vocabulary.BOUNDARY]])[None]
        return trace_steps(self.decoder, self.vocabulary, tokens, self._start(self.stack.tokenizer(text)))

    def facts(self) -> dict[str, Any]:
        return {"target tokens": self.vocabulary.size, "reads": "each sentence" if self.by_sentence else "whole texts"}


def _growth(sources: Tokenized, targets: Tokenized) -> int:
    """How many times as long as its source an answer may be, besides some slack."""
    ratios = (targets.lengths - _SLACK / 2) / np.maximum(sources.lengths, 1)
    return max(math.ceil(np.quantile(ratios, 0.999)), 2)
