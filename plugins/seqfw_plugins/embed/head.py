"""A vector for a text. It learns from pairs, with a score or without, or from a teacher's vectors."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Example
from seqfw.interfaces import MASKED, Batches, Column, Dataset, Head, Slots, Tokens, pack
from seqfw.layers import Pooling, TextStack
from seqfw_plugins.embed.task import EmbedTask, has_values
from seqfw_plugins.parts.trained_output import needs_training

Signal = Literal["matching pairs", "scored pairs", "a teacher's vectors"]
Batch = tuple[tuple[Tokens, ...], Tensor]

_ALIGNED_TEXTS = 10_000


class Embed(Head):
    class Options(plugin.Options):
        pooling: Pooling.Kind = "mean"
        """How the tokens' vectors become the text's, unless the representation gives one for the text."""
        dim: int | None = Field(None, ge=1)
        """Adds a linear layer of this width. In `teacher_space`, the teacher's vectors set it themselves."""
        teacher_space: bool = True
        """A student's vectors are as wide as its teacher's, and can be compared with them. Otherwise they keep their
        own width, and only the cosines among them imitate the teacher's."""
        normalize: bool = False
        """Scale each vector to length 1, if the representation does not already."""
        scale: float = Field(20.0, gt=0)
        """Multiplies the cosines in the loss: the inverse of a temperature."""

    task = EmbedTask()
    rotation: Tensor
    """[size, the teacher's size] Outside `teacher_space`, how its vectors lie among the teacher's, for the loss."""

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        survey = self.fitted(
            "survey",
            lambda: _survey(list(data.train), options),
            grow=lambda earlier: _survey(list(data.train), options) | {"dim": earlier["dim"]},
        )
        self.signal: Signal | None = survey["signal"]
        self.texts = ("text",) if self.signal == "a teacher's vectors" else ("text", "text_pair")
        self.stack = TextStack(slots, data.column(*self.texts), per_text=True)
        self.pooling = Pooling(options.pooling, self.stack.size, self.stack.last) if self.stack.per_token else None
        self.size = survey["dim"] or self.stack.size
        is_taught = self.signal == "a teacher's vectors"
        # Only the words of the texts would move into the teacher's space, and leave the others behind.
        turns = is_taught and options.teacher_space and _has_pretrained_words(type(self.stack.representation))
        projects = options.dim or self.size != self.stack.size or turns
        self.projection = nn.Linear(self.stack.size, self.size) if projects else None
        if is_taught and not options.teacher_space:
            self.register_buffer("rotation", torch.zeros(self.size, survey["teacher's dim"]))
            if self.building:
                self.rotation.copy_(self._nearest_rotation(data.train, self.vectors))
        elif turns and self.building and self.projection:
            self.projection.weight.data.copy_(self._nearest_rotation(data.train, self._pooled).T)
            self.projection.bias.data.zero_()

    @torch.no_grad()
    def _nearest_rotation(self, examples: Iterable[Example], encode: Callable[[Tokens], Tensor]) -> Tensor:
        """From the untrained vectors to the teacher's (orthogonal Procrustes), so that training need not turn them."""
        batches = self.eval().batches(list(islice(examples, _ALIGNED_TEXTS)))
        products = []
        for rows in pack(np.argsort(batches.lengths), batches.lengths, 256, 8192):
            (tokens,), targets = batches.collate(rows)
            products.append(functional.normalize(encode(tokens), dim=1).T @ functional.normalize(targets, dim=1))
        left, _, right = torch.linalg.svd(torch.stack(products).sum(0), full_matrices=False)
        rotation: Tensor = left @ right
        return rotation

    @classmethod
    def needs_data(cls, options: Any, slots: Slots) -> bool:
        chosen = slots["representation"]
        is_table = chosen and _has_pretrained_words(chosen.cls) and not slots["encoder"] and not options.teacher_space
        return (needs_training(slots) and not is_table) or options.dim is not None or options.pooling == "attention"

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        outputs = {"vector": self.vectors(tokens)}
        if (truncated := self.stack.representation.is_truncated(tokens)) is not None:
            outputs["truncated"] = truncated.long()
        return outputs

    def vectors(self, tokens: Tokens) -> Tensor:
        """[batch, size]"""
        vectors = self._pooled(tokens)
        if self.projection:
            vectors = self.projection(vectors)
        return functional.normalize(vectors, dim=1) if self.options.normalize else vectors

    def _pooled(self, tokens: Tokens) -> Tensor:
        vectors: Tensor = self.stack(tokens)
        return self.pooling(vectors, tokens) if self.pooling else vectors

    def batches(self, examples: Iterable[Example]) -> Batches:
        columns = [self.stack.tokenize_all(Column(examples, (name,))) for name in self.texts]
        if self.signal == "matching pairs":
            targets = torch.stack([_numbered(Column(examples, (name,))) for name in self.texts], 1)
        else:
            field = "value" if self.signal == "scored pairs" else "vector"
            targets = torch.from_numpy(np.array([example[field] for example in examples], np.float32))
            knows_other_words = _has_pretrained_words(type(self.stack.representation))
            if field == "vector" and knows_other_words and not self.options.teacher_space:
                # What all of them share would be learnt by the texts' own words, and set those apart from the others.
                targets = functional.normalize(targets, dim=1)
                targets -= targets.mean(0)
        lengths = np.sum([column.lengths for column in columns], 0)
        return Batches(lengths, lambda rows: (tuple(column.batch(rows) for column in columns), targets[rows]))

    def loss(self, batch: Batch) -> Tensor:
        texts, targets = batch
        first, *others = (functional.normalize(self.vectors(tokens).float(), dim=1) for tokens in texts)
        if self.signal == "a teacher's vectors":
            first = first if self.options.teacher_space else first @ self.rotation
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


def _has_pretrained_words(representation: type) -> bool:
    return getattr(representation, "has_pretrained_words", False)


def _numbered(texts: Iterable[str]) -> Tensor:
    numbers: dict[str, int] = {}
    return torch.tensor([numbers.setdefault(text, len(numbers)) for text in texts])


def _survey(examples: list[Example], options: Embed.Options) -> dict[str, Any]:
    dim = options.dim
    if not examples:
        return {"signal": None, "dim": dim}
    if "vector" in examples[0]:
        taught = len(examples[0]["vector"])
        if not options.teacher_space:
            return {"signal": "a teacher's vectors", "dim": dim, "teacher's dim": taught}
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
