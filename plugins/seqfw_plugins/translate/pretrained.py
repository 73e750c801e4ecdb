"""A pretrained generator that turns one text into another, with an encoder or by writing after the source."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw.data import Array, Example, code_points
from seqfw.interfaces import IGNORED, Batches, Column, Dataset, Slots
from seqfw.layers import length_mask
from seqfw.tasks import Predictor, Scores
from seqfw_plugins.parts.generation import mean_perplexity
from seqfw_plugins.pretrained.generator.head import GeneratorHead
from seqfw_plugins.pretrained.tokenizer.sentencepiece import LanguageCode
from seqfw_plugins.translate.by_sentence import BySentence, reads_sentences
from seqfw_plugins.translate.task import TranslateTask

log = logging.getLogger("seqfw.translate")

_MOST_TOGETHER = 64
"""Sentences. Each hypothesis scores a large vocabulary at every step, so a list of short lines would take gigabytes."""

Batch = tuple[Tensor, Tensor, Tensor]
"""The sources' code points, the targets' ids, and how many of those each has, its end token included."""


class PretrainedTranslate(GeneratorHead):
    task = TranslateTask()

    def __init__(self, options: Any, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data, answers=True)
        takes_codes = any(isinstance(step, LanguageCode) for step in self.generator.tokenizer.steps)
        if takes_codes and self.building and not self.frame.opening.startswith(">>"):
            codes = [text for text in self.spelling.strings if text.startswith(">>") and text.endswith("<<")]
            log.warning(
                f"{self.generator.options.model} writes several languages. Begin each text with the code of one, or "
                f"fix it with --set 'representation.prompt=\"{min(codes, default='>>fra<<')} \"'"
            )
        self.by_sentence = None
        if reads_sentences(self, data, self.generator.network.reads_sentences):
            self.by_sentence = BySentence(self.strings["pieces"], takes_codes, _MOST_TOGETHER)
            self.strings = {"pieces": self.by_sentence.strings}

    def forward(self, text: Tensor, max_length: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        if self.by_sentence:
            return self.by_sentence.translate(super().forward, text, max_length=max_length, **settings)
        return super().forward(text, max_length, **settings)

    def batches(self, examples: Iterable[Example]) -> Batches:
        sources, targets = list(Column(examples, ("source",))), self.encoded(Column(examples, ("target",)), True)
        forced = self.constraints.config.forced_bos_token_id if self.constraints else []
        first = (forced or self.frame.before) if self.has_encoder else []  # BART's answers open as its sources do
        longest = self.generator.window // (1 if self.has_encoder else 2)
        if cut := int((targets.lengths + len(first) >= longest).sum()):
            log.warning(
                f"{cut:,} targets have more than the model's {longest:,} pieces, and their ends are not learnt."
            )
        if (
            unknown := np.mean(targets.values == (self.generator.target_tokenizer or self.generator.tokenizer).unknown)
        ) > 0.05:
            log.warning(
                f"The checkpoint cannot spell {unknown:.0%} of the targets' pieces. Choose one for their language."
            )
        sizes = len(first) + targets.lengths + 1

        def collate(rows: Array) -> Batch:
            ids = functional.pad(torch.from_numpy(targets.padded(rows)), (0, 1))
            ids = torch.cat([ids.new_tensor([first]).expand(len(rows), -1), ids], 1)
            ended = ids.scatter(1, torch.from_numpy(sizes[rows, None] - 1), self.generator.ends[0])
            texts = torch.from_numpy(code_points([sources[row] for row in rows])).long()
            return texts, ended[:, :longest], torch.from_numpy(sizes[rows].clip(max=longest))

        return Batches(self.encoded(sources).lengths + sizes, collate, sizes.clip(max=longest))

    def loss(self, batch: Batch) -> Tensor:
        return self._summed_loss(batch, self.options.label_smoothing) / batch[2].sum()

    def _summed_loss(self, batch: Batch, smoothing: float = 0.0) -> Tensor:
        text, ids, lengths = batch
        token, state, constants = self.started(*self.prompt(text, lengths * (not self.has_encoder))[:2])
        targets = ids.masked_fill(~length_mask(lengths, ids.shape[1]), IGNORED)
        tokens = torch.cat([token[:, None], ids[:, :-1]], 1)
        return self.generator.decoder.loss(tokens, targets, state, constants, smoothing)[0]

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        return mean_perplexity(self.batches(examples), self._summed_loss, self.opening.device)
