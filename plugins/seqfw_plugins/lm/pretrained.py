"""A pretrained generator that continues a text, or answers it as a turn of a chat."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqfw.data import Example
from seqfw.interfaces import Batches, Column, Dataset, Slots
from seqfw.tasks import Predictor, Scores, View
from seqfw_plugins.lm.batches import StreamBatches
from seqfw_plugins.lm.task import LanguageModelTask, perplexity_scores
from seqfw_plugins.parts.generation import perplexity
from seqfw_plugins.pretrained.generator.head import GeneratorHead

_VALIDATED = 4000
"""The dev tokens that choose the best epoch."""
_CONTEXT = 512
"""In scoring, the most tokens that are read together."""


class PretrainedLm(GeneratorHead):
    task = LanguageModelTask()

    def __init__(self, options: Any, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data, answers=False)

    def annotated_view(self, view: View) -> View:
        return dataclasses.replace(view, input="", caption="Reply") if self.is_chat else view

    def stream(self, texts: Iterable[str]) -> Tensor:
        """The ids of the texts as lines of one, after the token that starts a text."""
        ids = self.encoded(text + "\n" for text in texts).values
        return torch.from_numpy(np.insert(ids, 0, self.generator.start))

    def batches(self, examples: Iterable[Example]) -> Batches:
        return StreamBatches(self.stream(Column(examples, ("text",))), min(self.options.steps, self.generator.window))

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        decoder = self.generator.decoder
        return decoder.loss(*batch, *decoder.start(batch[0], None))[0] / batch[1].numel()

    @torch.no_grad()
    def score_texts(self, texts: Sequence[str]) -> Scores:
        stream = self.stream(map(self.normal_form.normalize, texts) if self.normal_form else texts)
        return perplexity_scores(self._nats(stream), len(stream) - 1, texts)

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        stream = self.stream(example["text"] for example in examples[:_VALIDATED])[:_VALIDATED]
        return perplexity(self._nats(stream), len(stream) - 1)

    def _nats(self, stream: Tensor) -> float:
        """The negative log probability of all its tokens but the first."""
        stream, size = stream.to(self.opening.device, torch.int64)[None], min(self.generator.window, _CONTEXT)
        chunks = zip(stream[:, :-1].split(size, 1), stream[:, 1:].split(size, 1), strict=True)
        return sum(float(self.loss(chunk)) * chunk[1].numel() for chunk in chunks)
