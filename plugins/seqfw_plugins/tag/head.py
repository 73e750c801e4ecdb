"""Finds labelled spans in raw text: entities, or words with their parts of speech."""

import logging
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.control import dynamic_size
from seqfw.data import Example
from seqfw.interfaces import Batches, Column, Dataset, Head, Slots, TagDecoder, Tokens
from seqfw.layers import Dropout, TextStack
from seqfw_plugins.formats.schemes import model_tags
from seqfw_plugins.parts.trained_output import ComesTrained, adopt, needs_training, trained_output
from seqfw_plugins.tag.batches import JoinedBatches
from seqfw_plugins.tag.entities import Entities
from seqfw_plugins.tag.factored import factor_emissions
from seqfw_plugins.tag.lines import EntityLines, multiline_labels
from seqfw_plugins.tag.rules.head import RulesAlone
from seqfw_plugins.tag.rules.rules import RuleOptions, Rules, rule_tags
from seqfw_plugins.tag.scheme import as_bio, as_bioes, carry_over, grammar
from seqfw_plugins.tag.swapping import Swapper
from seqfw_plugins.tag.task import TagTask, are_words, has_entities

log = logging.getLogger("seqfw.tag")

_FEW_TEXTS, _FEW_TOKENS = 1000, 30_000


class Tag(Head):
    class Options(RuleOptions):
        decoder: plugin.Part | None = plugin.slot("decoder", "crf")
        """A decoder of tags. With none there is no model, and the rules work alone."""
        dropout: float = Field(0.0, ge=0, lt=1)
        """On the vectors that the decoder gets."""
        joining: float = Field(0.3, ge=0, le=0.9)
        """In training, the chance that a sentence is joined to the one before, as in a document."""
        swapping: float = Field(0.0, ge=0, le=1)
        """In training, the chance that an entity is swapped for another of its type. It helps with few sentences."""
        factored: bool = False
        """Tags of one type, or at one place in an entity, share weights. It helps with few sentences."""
        labels: list[str] | None = None
        """Where a checkpoint's own head is taken, names for its tags, in its order. They replace `LABEL_0` and such."""

    task = TagTask()
    few_recipe = "tag-few"
    shown: Tensor
    alike: Tensor
    begins: Tensor
    closes: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        if options.decoder is None:
            raise SeqfwError(f"{self.title} needs a decoder. For rules alone, use the recipe tag-rules.")
        self.stack = TextStack(slots, data.column("text"))
        ready = trained_output(self.stack.representation, "tag") if self.building and not data.train else None

        def survey() -> dict[str, Any]:
            if options.labels and not ready:
                raise SeqfwError(
                    "head.labels names a checkpoint's tags, but the training data has its own. Leave it out."
                )
            return _adopted(ready.labels, options.labels) if ready else self._survey(data.train)

        self.survey = self.fitted("tags", survey, grow=lambda earlier: _grown(earlier, self._survey(data.train)))
        names = self.survey["names"]
        self.words: bool = self.survey["words"]
        # The decoder works with BIOES tags. Entities are shown as BIO, and words by their label alone.
        shown = [name[2:] or name for name in names] if self.words else [as_bio(name) for name in names]
        self.learnt_types = sorted({name[2:] for name in names} - {""})
        if self.words and rule_tags(options):
            raise SeqfwError("head.detect, head.patterns and head.words find entities, but this model tags every word.")
        self.tags = sorted({*shown, *("B-" + name[2:] for name in shown if name[:2] == "I-"), *rule_tags(options)})
        self.labels = self.tags
        self.strings = {"tags": ["", *self.tags]}
        self.entities = Entities(self.strings["tags"]) if has_entities(self.tags) else None
        if self.entities:
            self.strings |= {"entity_types": self.entities.strings}
        index = torch.tensor([self.tags.index(name) + 1 for name in shown])
        begins = torch.tensor([name[:2] not in ("I-", "E-") for name in names])
        self.register_buffer("shown", index, persistent=False)
        self.register_buffer("alike", (index[:, None] == index).float(), persistent=False)
        self.register_buffer("begins", begins.long(), persistent=False)
        closes = torch.tensor([name[:2] in ("E-", "S-") for name in names])
        self.register_buffer("closes", closes.long(), persistent=False)
        # A checkpoint's tags are read as a file's are: after E or S, any tag opens an entity.
        self.reopens = bool(closes.any()) and not self.words and not self.survey["counts"]
        find = partial(multiline_labels, data.train)
        multiline = self.fitted("multiline", find, grow=lambda earlier: sorted({*earlier, *find()}))
        self.lines = EntityLines(self.strings["tags"], multiline)
        self.rules = Rules(self, self.strings["tags"]) if rule_tags(options) else None
        self.dropout = Dropout(options.dropout)
        self.decoder = options.decoder.create(TagDecoder, self.stack.size, grammar(names))
        if options.factored:
            factor_emissions(self.decoder, names)
        if ready:
            adopt(self.decoder, ready)

    @classmethod
    def class_for(cls, options: Options) -> type[Head]:
        return RulesAlone if cls is Tag and options.decoder is None else cls

    @classmethod
    def needs_data(cls, options: Any, slots: Slots) -> bool:
        return options.decoder is not None and (options.factored or needs_training(slots))

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        return self.tag(tokens, self.stack(tokens))

    def tag(self, tokens: Tokens, vectors: Tensor) -> dict[str, Tensor]:
        """The outputs, from the stack's `vectors` [batch, tokens, size]."""
        tags, probabilities = self.decoder(vectors, tokens.lengths)
        confidence = (probabilities * functional.embedding(tags, self.alike)).sum(2).clamp(max=1)
        mask = tokens.mask
        shown = self.shown.take(tags) * mask
        if self.reopens:
            closed = functional.pad(self.closes.take(tags), (1, 0))[:, :-1]
            shown = torch.where(closed > 0, self.lines.opening.take(shown), shown)
        shown = shown if self.words else self.lines(shown, tokens)
        if self.rules:
            shown, confidence = self.rules(tokens, shown, confidence)
        columns = shown, tokens.starts, tokens.ends, confidence * mask
        lengths = tokens.lengths
        if self.words:
            begins = self.lines.cut_words(self.begins.take(tags), tokens)
            columns, lengths = _merge(*columns, functional.pad(begins[:, 1:], (1, 0), value=1) * mask, mask)
        offsets = torch.stack(columns[1:3], 2)
        outputs = {"tags": columns[0], "offsets": offsets, "confidence": columns[3], "length": lengths}
        return outputs | self.entities(*columns) if self.entities else outputs

    def batches(self, examples: Iterable[Example]) -> Batches:
        texts = self.stack.tokenize_all(Column(examples, ("text",)))
        tagging = carry_over(examples, texts)
        known = {name: index for index, name in enumerate(self.survey["names"])}
        renumbered = np.array([known.get(name, 0) for name in tagging.names], np.int32)
        swapper = Swapper(texts, tagging, self.options.swapping) if self.options.swapping else None
        return JoinedBatches(texts, renumbered[tagging.tags], self.options.joining, swapper)

    def loss(self, batch: tuple[Tokens, Tensor]) -> Tensor:
        tokens, tags = batch
        return self.decoder.loss(self.dropout(self.stack(tokens)), tokens.lengths, tags)

    def notes_for_task(self) -> dict[str, Any]:
        return {"learnt_types": self.learnt_types}

    def characters(self) -> Iterable[str]:
        return self.rules.characters() if self.rules else ()

    def facts(self) -> dict[str, Any]:
        rules = self.rules.facts if self.rules else {}
        if not self.survey["counts"]:
            return {"labels": ", ".join(self.tags)} | rules
        unit = "words" if self.words else "entities"
        counts = ", ".join(f"{label} ({count:,})" for label, count in self.survey["counts"][:20])
        return {unit: counts, f"{unit} that cut one of our tokens": self.survey["cut"]} | rules

    def _survey(self, examples: Iterable[Example]) -> dict[str, Any]:
        tagging = carry_over(examples, self.stack.corpus.tokenized)
        if not tagging.counts:
            raise SeqfwError("The training data has no entity and no tag but O, so there is nothing to learn.")
        words, names = are_words(examples), tagging.names
        if words:  # most parts of speech never span several tokens, and a CRF's cost is the square of its tags
            used = {names[index] for index in np.unique(tagging.tags)}
            names = [name for name in names if name in used or name.startswith("S-")]
        counts = tagging.counts
        if not words and 4 * tagging.cut > counts.total():
            log.warning(
                f"{tagging.cut:,} of {counts.total():,} entities begin or end inside a token, so the model cannot find "
                "them. If they are parts of words, set tokenizer.type=characters. Otherwise check the offsets."
            )
        texts, pretrained = len(self.stack.corpus.tokenized), isinstance(self.stack.representation, ComesTrained)
        pretrained |= any(getattr(part, "has_pretrained_words", False) for part in self.stack.modules())
        if not words and not pretrained and texts < _FEW_TEXTS and len(tagging.tags) < _FEW_TOKENS:
            log.warning(f"There are {texts:,} examples. The recipe `{self.few_recipe}` learns far more from so few.")
        return {"names": names, "words": words, "cut": tagging.cut, "counts": counts.most_common()}


def _grown(earlier: dict[str, Any], survey: dict[str, Any]) -> dict[str, Any]:
    if earlier["words"] != survey["words"]:
        raise SeqfwError("Of the earlier run and the new data, one marks entities and the other tags every word.")
    new = [name for name in survey["names"] if name not in earlier["names"]]
    return survey | {"names": earlier["names"] + new}


def _adopted(own: list[str], given: list[str] | None) -> dict[str, Any]:
    """A checkpoint's labels, or the names that are `given` for them, in place of a survey of the training data."""
    if given is None and all(re.fullmatch(r"LABEL_\d+", label) for label in own):
        raise SeqfwError(
            f"The checkpoint does not name its {len(own)} tags ({', '.join(own[:2])}…), so their meaning is unknown. "
            """Give the names in that order, from its model card: --set 'head.labels=["O", "B-PER", "I-PER"]'"""
        )
    labels = own if given is None else given
    if len(labels) != len(own):
        raise SeqfwError(f"head.labels has {len(labels)} names, and the checkpoint has {len(own)} tags. Name each one.")
    tags = model_tags(labels)
    names = [as_bioes(tag) for tag in tags] if tags else [f"S-{label}" for label in labels]
    return {"names": names, "words": not tags, "cut": 0, "counts": []}


def _merge(
    tags: Tensor, starts: Tensor, ends: Tensor, confidence: Tensor, begins: Tensor, mask: Tensor
) -> tuple[tuple[Tensor, Tensor, Tensor, Tensor], Tensor]:
    """Makes each run of tokens one word, with the tag and the confidence of its first token."""
    number = begins.cumsum(1)
    lengths = number[:, -1]
    width = dynamic_size(lengths) + 1
    finishes = functional.pad(begins[:, 1:] + ~mask[:, 1:], (0, 1), value=1) * mask

    def keep(values: Tensor, chosen: Tensor) -> Tensor:
        return values.new_zeros(values.shape[0], width).scatter(1, number * chosen, values)[:, 1:]

    return (keep(tags, begins), keep(starts, begins), keep(ends, finishes), keep(confidence, begins)), lengths
