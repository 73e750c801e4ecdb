"""A tagger whose vectors also give the text one label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Example, text_key
from seqfw.interfaces import IGNORED, MASKED, Batches, Dataset, Session, Slots, Tokens
from seqfw.layers import Pooling
from seqfw.tasks import Scores
from seqfw_plugins.classify.labels import LabelOptions, OtherLabel, count_labels
from seqfw_plugins.intent.task import IntentTask
from seqfw_plugins.parts.whole_text import label_facts
from seqfw_plugins.tag.head import Tag
from seqfw_plugins.tag.scheme import OUTSIDE

_HOLD_OUT_EVERY = 4
_MOST_HELD_OUT = 500
_CHUNK = 32


class Intent(Tag):
    class Options(LabelOptions, Tag.Options):
        joining: float = Field(0.0, ge=0, le=0)
        """Always 0, as two requests have no one label."""
        pooling: Pooling.Kind = "mean"
        """How the tokens' vectors become the one that gives the label."""
        label_weight: float = Field(0.3, gt=0)
        """The weight of the label's loss, beside that of a token's tag."""
        restrict_types: bool = True
        """A text gets only the types of entity that its label has in the training data."""

        def without_effect(self) -> dict[str, str]:
            return super().without_effect() | ({} if self.other else {"other_share": "head.other is not set"})

    task = IntentTask()
    few_recipe = "intent-few"
    ruled_out: Tensor
    """[labels, tags] Added to the emissions of a text with that label."""

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        if data.train and not any(example["spans"] for example in data.train):
            raise SeqfwError(
                "No example has an entity. Mark them in the texts, as in `Fly to [Paris](city)`. "
                "For labels alone, use the recipe `classify-few` or `classify`."
            )
        super().__init__(options.model_copy(update={"labels": None}), slots, data)  # a tagger's `labels` are its tags
        self.options = options
        count = partial(count_labels, data.train, options)
        self.counts = dict(self.fitted("labels", count, grow=lambda earlier: _grown(earlier, data.train, options)))
        self.labels = list(self.counts)
        self.strings = {**self.strings, "label": self.labels}
        self.pooling = Pooling(options.pooling, self.stack.size, self.stack.last)
        self.output = nn.Linear(self.stack.size, len(self.labels))
        self.other = OtherLabel(options, self.labels) if options.other else None
        self.emissions: nn.Module = nn.Identity()
        if options.restrict_types:
            self._restrict_types(data.train)
        self.held_out: Sequence[Example] = ()
        """Training examples whose label is not learnt, so that they can set the threshold of `other`."""

    def _restrict_types(self, examples: Iterable[Example]) -> None:
        """Takes over the decoder's first layer, so that tags can be ruled out between the two."""
        emissions = getattr(self.decoder, "emissions", None)
        if not isinstance(emissions, nn.Module):
            raise SeqfwError(f"{self.decoder.title} has no layer named `emissions`, so set head.restrict_types=false.")
        self.emissions, self.decoder.emissions = emissions, nn.Identity()
        find = partial(_types_by_label, examples)
        types = self.fitted("types", lambda: find({}), grow=find)
        ruled_out = [
            [name != OUTSIDE and label in types and name[2:] not in types[label] for name in self.survey["names"]]
            for label in self.labels
        ]
        self.register_buffer("ruled_out", torch.tensor(ruled_out) * MASKED, persistent=False)

    @classmethod
    def needs_data(cls, options: plugin.Options, slots: Slots) -> bool:
        return True

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        vectors = self.stack(tokens)
        logits = self.logits(tokens, vectors)
        scores = (self.other(logits) if self.other else logits).softmax(1)
        label, emissions = scores.argmax(1), self.emissions(vectors)
        if self.options.restrict_types:
            emissions = emissions + functional.embedding(label, self.ruled_out)[:, None]
        return {"label": label, "scores": scores} | self.tag(tokens, emissions)

    def logits(self, tokens: Tokens, vectors: Tensor) -> Tensor:
        """[batch, labels]"""
        logits: Tensor = self.output(self.pooling(vectors, tokens))
        return logits

    def batches(self, examples: Iterable[Example]) -> Batches:
        index = {label: number for number, label in enumerate(self.labels)}
        held = {text_key([example["text"]]) for example in self.held_out}
        targets = np.array([IGNORED if text_key([e["text"]]) in held else index[e["label"]] for e in examples])
        batches = super().batches(examples)
        tagged = batches.collate
        batches.collate = lambda rows: (*tagged(rows), torch.from_numpy(targets[rows[:, 0]]))
        return batches

    def loss(self, batch: tuple[Tokens, Tensor, Tensor]) -> Tensor:  # type: ignore[override]
        tokens, tags, labels = batch
        vectors = self.dropout(self.stack(tokens))
        losses = functional.cross_entropy(self.logits(tokens, vectors), labels, ignore_index=IGNORED, reduction="none")
        # Both terms are means over tokens, so that workers can share a batch exactly.
        label_loss = (losses * tokens.lengths).sum() / tokens.lengths.sum().clamp(min=1)
        tag_loss = self.decoder.loss(self.emissions(vectors), tokens.lengths, tags)
        return tag_loss + float(self.options.label_weight) * label_loss

    def fit(self, session: Session) -> Scores | None:
        if not self.other:
            return session.train_by_gradient()
        fitting = [example for example in session.data.dev if example["label"] != self.options.other]
        if not fitting:
            self.held_out = fitting = _some_of_each(session.data.train, self.options.other)
        session.train_by_gradient()
        with torch.no_grad():
            texts = [example["text"] for example in fitting]
            chunks = (self.stack.tokenize(texts[first : first + _CHUNK]) for first in range(0, len(texts), _CHUNK))
            self.other.fit(torch.cat([self.logits(tokens, self.stack(tokens)).cpu() for tokens in chunks]))
        return session.evaluate()

    def facts(self) -> dict[str, Any]:
        return label_facts(self.counts) | super().facts()


def _grown(earlier: list[tuple[str, int]], examples: Iterable[Example], options: LabelOptions) -> list[tuple[str, int]]:
    known = [label for label, _ in earlier]
    return list((dict.fromkeys(known, 0) | dict(count_labels(examples, options, known))).items())


def _types_by_label(examples: Iterable[Example], earlier: dict[str, list[str]]) -> dict[str, list[str]]:
    types = {label: set(names) for label, names in earlier.items()}
    for example in examples:
        types.setdefault(example["label"], set()).update(name for *_, name in example["spans"])
    return {label: sorted(names) for label, names in types.items()}


def _some_of_each(examples: Iterable[Example], other: str) -> list[Example]:
    seen, chosen = Counter[str](), []
    for example in examples:
        seen[example["label"]] += 1
        if example["label"] != other and seen[example["label"]] % _HOLD_OUT_EVERY == 0:
            chosen.append(example)
    if not chosen:
        raise SeqfwError(f"head.other needs {_HOLD_OUT_EVERY} or more examples of a label, to find its threshold.")
    return chosen[:: len(chosen) // _MOST_HELD_OUT + 1]
