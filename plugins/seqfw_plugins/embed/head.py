"""A vector for a text. It learns from pairs, with a score or without, or from a teacher's vectors."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError
from seqfw import plugin
from seqfw.data import Example
from seqfw.interfaces import MASKED, Batches, Column, Dataset, Head, Slots, Tokens
from seqfw.layers import Pooling, TextStack
from seqfw_plugins.embed.task import EmbedTask, has_values
from seqfw_plugins.parts.trained_output import needs_training

Signal = Literal["matching pairs", "scored pairs", "a teacher's vectors"]
Batch = tuple[tuple[Tokens, ...], Tensor]


class Embed(Head):
    class Options(plugin.Options):
        pooling: Pooling.Kind = "mean"
        """How the tokens' vectors become the text's, unless the representation gives one for the text."""
        dim: int | None = Field(None, ge=1)
        """Adds a linear layer of this width. A teacher's vectors set it themselves."""
        normalize: bool = False
        """Scale each vector to length 1, if the representation does not already."""
        scale: float = Field(20.0, gt=0)
        """Multiplies the cosines in the loss: the inverse of a temperature."""

    task = EmbedTask()

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        survey = self.fitted(
            "survey",
            lambda: _survey(list(data.train), options.dim),
            grow=lambda earlier: _survey(list(data.train), None) | {"dim": earlier["dim"]},
        )
        self.signal: Signal | None = survey["signal"]
        self.texts = ("text",) if self.signal == "a teacher's vectors" else ("text", "text_pair")
        self.stack = TextStack(slots, data.column(*self.texts), per_text=True)
        self.pooling = Pooling(options.pooling, self.stack.size, self.stack.last) if self.stack.per_token else None
        self.size = survey["dim"] or self.stack.size
        projects = options.dim or self.size != self.stack.size
        self.projection = nn.Linear(self.stack.size, self.size) if projects else None

    @classmethod
    def needs_data(cls, options: Any, slots: Slots) -> bool:
        return needs_training(slots) or options.dim is not None or options.pooling == "attention"

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        outputs = {"vector": self.vectors(tokens)}
        if (truncated := self.stack.representation.is_truncated(tokens)) is not None:
            outputs["truncated"] = truncated.long()
        return outputs

    def vectors(self, tokens: Tokens) -> Tensor:
        """[batch, size]"""
        vectors: Tensor = self.stack(tokens)
        if self.pooling:
            vectors = self.pooling(vectors, tokens)
        if self.projection:
            vectors = self.projection(vectors)
        return functional.normalize(vectors, dim=1) if self.options.normalize else vectors

    def batches(self, examples: Iterable[Example]) -> Batches:
        columns = [self.stack.tokenize_all(Column(examples, (name,))) for name in self.texts]
        if self.signal == "matching pairs":
            targets = torch.stack([_numbered(Column(examples, (name,))) for name in self.texts], 1)
        else:
            field = "value" if self.signal == "scored pairs" else "vector"
            targets = torch.from_numpy(np.array([example[field] for example in examples], np.float32))
        lengths = np.sum([column.lengths for column in columns], 0)
        return Batches(lengths, lambda rows: (tuple(column.batch(rows) for column in columns), targets[rows]))

    def loss(self, batch: Batch) -> Tensor:
        texts, targets = batch
        first, *others = (functional.normalize(self.vectors(tokens).float(), dim=1) for tokens in texts)
        if self.signal == "a teacher's vectors":
            return 1 - functional.cosine_similarity(first, targets).mean()
        if self.signal == "scored pairs":
            return ranking_loss(self.options.scale * (first * others[0]).sum(1), targets)
        return contrastive_loss(self.options.scale * first @ others[0].T, targets)

    def facts(self) -> dict[str, Any]:
        return {"dim": self.size} | ({"learns from": self.signal} if self.signal else {})


def ranking_loss(similarities: Tensor, values: Tensor) -> Tensor:
    """CoSENT: log(1 + Σ exp(sᵢ − sⱼ)) over the pairs i and j with valueᵢ < valueⱼ. The values may have any scale."""
    excess = similarities[:, None] - similarities
    excess = excess.masked_fill(values[:, None] >= values, MASKED)
    return functional.pad(excess.flatten(), (1, 0)).logsumexp(0)


def contrastive_loss(similarities: Tensor, numbers: Tensor) -> Tensor:
    """Each text must pick its partner among the batch's. `numbers` [batch, 2] are equal for equal texts.

    A pair that shares a text with another is no negative for it.
    """
    rows = torch.arange(len(numbers), device=numbers.device)
    related = (numbers[:, None] == numbers).any(2) & (rows[:, None] != rows)
    return functional.cross_entropy(similarities.masked_fill(related, MASKED), rows)


def _numbered(texts: Iterable[str]) -> Tensor:
    numbers: dict[str, int] = {}
    return torch.tensor([numbers.setdefault(text, len(numbers)) for text in texts])


def _survey(examples: list[Example], dim: int | None) -> dict[str, Any]:
    if not examples:
        return {"signal": None, "dim": dim}
    if "vector" in examples[0]:
        taught = len(examples[0]["vector"])
        if dim not in (None, taught):
            raise SeqfwError(f"head.dim is {dim}, and the teacher's vectors have {taught} dimensions. Leave it out.")
        return {"signal": "a teacher's vectors", "dim": taught}
    if not has_values(examples):
        return {"signal": "matching pairs", "dim": dim}
    if len({example["value"] for example in examples}) == 1:
        raise SeqfwError(
            f"Every pair has the value {examples[0]['value']:g}, so no pair ranks above another. "
            "If all the pairs match, remove that column."
        )
    return {"signal": "scored pairs", "dim": dim}
