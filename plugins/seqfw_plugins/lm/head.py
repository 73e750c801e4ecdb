"""Continues a text."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.control import Tensors
from seqfw.data import Example
from seqfw.interfaces import IGNORED, Batches, Column, Dataset, Head, Search, Slots, StepDecoder, Tokenizer, Trace
from seqfw.layers import Corpus, Vocabulary, flip, required
from seqfw.tasks import Predictor, Scores, View
from seqfw_plugins.lm.batches import StreamBatches
from seqfw_plugins.lm.task import LanguageModelTask, perplexity_scores
from seqfw_plugins.parts.generation import decoding, perplexity, searched, trace_steps

_VALIDATED = 25_000
"""The dev tokens that choose the best epoch."""
_ROW_LENGTH = 5000
"""In scoring, the fewest tokens that are read with one state."""


class LanguageModel(Head):
    class Options(plugin.Options):
        decoder: plugin.Part | None = plugin.slot("decoder", "recurrent")
        """A decoder that goes step by step. With none, the representation `generator` writes."""
        search: plugin.Part = plugin.slot("search", "sample")
        """Chooses the tokens."""
        max_length: int = Field(100, ge=1)
        """The default of the input `max_length`: how many tokens are generated."""
        max_words: int = Field(50_000, ge=1)
        """The commonest tokens are kept. The others are unknown."""
        steps: int = Field(40, ge=1)
        """In training, how many tokens a gradient flows back through. The state itself is carried on."""
        direction: Literal["forward", "backward"] = "forward"
        """A backward model predicts the token before, and generates the text that leads up to a prompt."""

        def without_effect(self) -> dict[str, str]:
            return {} if self.decoder else {"max_words": "the checkpoint has its own vocabulary"}

    task = LanguageModelTask()
    slots = {"tokenizer": "subwords", "representation": "none"}

    @classmethod
    def class_for(cls, options: Any) -> type[Head]:
        if options.decoder:
            return cls
        from seqfw_plugins.lm.pretrained import PretrainedLm  # only this needs the plugin `pretrained`

        return PretrainedLm

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        assert options.decoder
        if slots.get("representation"):
            raise SeqfwError("A language model's decoder has its own vectors. For a pretrained one, use lm-pretrained.")
        self.backward = options.direction == "backward"
        self.tokenizer = required(slots, "tokenizer").create(Tokenizer, data.column("text"), True)
        corpus = Corpus(data.column("text"), self.tokenizer)
        self.vocabulary = Vocabulary(self, corpus, options.max_words, line_ends=True, backward=self.backward)
        self.decoder = options.decoder.create(StepDecoder, self.vocabulary, None)
        self.search = options.search.create(Search)
        self.settings = {"max_length": options.max_length, **self.search.settings}
        self.strings = {"pieces": self.vocabulary.strings}

    def forward(self, text: Tensor, max_length: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        prompt = self.tokenizer(text)
        tokens, lengths = self.opened(self.vocabulary(prompt.keys), prompt.lengths), prompt.lengths
        state, constants = self.decoder.start(tokens, None)
        started = self.decoder.prime(tokens, lengths, state, constants), constants
        last = tokens.gather(1, lengths[:, None]).squeeze(1)
        limits = max_length.expand_as(lengths)
        search = decoding(self.decoder, self.vocabulary, last, started, limits, None)
        made, score = searched(self.search, search, torch.where(prompt.mask, tokens[:, 1:], last[:, None]), settings)
        if self.backward:
            made, opening = made.flip(1), lengths >= 0
        else:  # after a line end or a space of the prompt's own, no space is added
            places = torch.arange(text.shape[1], device=text.device)
            trailing = (text > 0) & (places >= prompt.ends.amax(1)[:, None])
            opening = (last == Vocabulary.BOUNDARY) | trailing.any(1)
        outputs = {"pieces": self.vocabulary.pieces(made, opening), "score": score}
        if self.decoder.window:
            outputs["truncated"] = (lengths > self.decoder.window).long()
        return outputs

    def annotated_view(self, view: View) -> View:
        return dataclasses.replace(view, input="", caption="What leads up to the prompt") if self.backward else view

    def opened(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """[batch, 1 + steps] A boundary, and then each row in the order in which this model reads."""
        ordered = flip(tokens[:, :, None], lengths).squeeze(2) if self.backward else tokens
        return functional.pad(ordered, (1, 0), value=Vocabulary.BOUNDARY)

    def batches(self, examples: Iterable[Example]) -> Batches:
        return StreamBatches(self.vocabulary.stream(Column(examples, ("text",))), self.options.steps)

    def training_step(self, batch: tuple[Tensor, Tensor], carried: Tensors, progress: float) -> tuple[Tensor, Tensors]:
        # New text has new words. Those seen once stand in for them, half of the time.
        once = (self.vocabulary.counts == 1) & (torch.rand(self.vocabulary.size, device=batch[0].device) < 0.5)
        tokens, targets = (part.masked_fill(once[part], Vocabulary.UNKNOWN) for part in batch)
        state, constants = self.decoder.start(tokens, None)
        loss, state = self.decoder.loss(tokens, targets, carried or state, constants)
        return loss / targets.numel(), state

    @torch.no_grad()
    def score_texts(self, texts: Sequence[str]) -> Scores:
        stream = self.vocabulary.stream(map(self.normal_form.normalize, texts) if self.normal_form else texts)
        predictions = len(stream) - 1
        nats = self.negative_log_likelihood(stream, min(max(predictions // _ROW_LENGTH, 1), 32))
        scores = perplexity_scores(nats, predictions, texts)
        scores.metrics["unknown"] = int((stream == Vocabulary.UNKNOWN).sum())
        return scores

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        stream = self.vocabulary.stream(example["text"] for example in examples)[:_VALIDATED]
        nats = self.negative_log_likelihood(stream, min(max(len(stream) // 500, 1), 32))
        return perplexity(nats, len(stream) - 1)

    def negative_log_likelihood(self, stream: Tensor, rows: int) -> float:
        """The negative log probability of all its tokens but the first, read in `rows` parts side by side."""
        stream = stream.to(self.vocabulary.counts.device, torch.int64)
        padding = (0, -(len(stream) - 1) % rows)
        tokens = functional.pad(stream[:-1], padding).view(rows, -1)
        targets = functional.pad(stream[1:], padding, value=IGNORED).view(rows, -1)
        state, constants = self.decoder.start(tokens, None)
        total, steps = 0.0, max(512 // rows, 16)
        for start in range(0, tokens.shape[1], steps):
            chunk = tokens[:, start : start + steps], targets[:, start : start + steps]
            loss, state = self.decoder.loss(*chunk, state, constants)
            total += float(loss)
        return total

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        prompt = self.tokenizer(inputs[0])
        tokens = self.opened(self.vocabulary(prompt.keys), prompt.lengths)[:, : prompt.lengths[0] + 1]
        return trace_steps(self.decoder, self.vocabulary, tokens, self.decoder.start(tokens, None))

    def facts(self) -> dict[str, Any]:
        return {"tokens": self.vocabulary.size, "in the training text": int(self.vocabulary.counts.sum())}
