"""Finds entities by patterns and word lists alone."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from seqfw import SeqfwError
from seqfw.interfaces import Dataset, Head, Slots, Tokenizer
from seqfw.layers import required
from seqfw_plugins.tag.entities import Entities
from seqfw_plugins.tag.rules.rules import RuleOptions, Rules, rule_tags
from seqfw_plugins.tag.task import TagTask


class RulesAlone(Head):
    """The head `tag` with no decoder."""

    task = TagTask()

    def __init__(self, options: RuleOptions, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        if data.train or slots["representation"] or slots["encoder"]:
            raise SeqfwError(
                "With no decoder there are rules alone, as in tag-rules, which takes no --train and no model. "
                "To train a model beside the rules, use the recipe tag."
            )
        if not rule_tags(options):
            raise SeqfwError(
                "There are no rules. Set head.detect, head.patterns.TYPE or head.words.TYPE, "
                """as in --set 'head.detect=["email", "phone"]'"""
            )
        self.tokenizer = required(slots, "tokenizer").create(Tokenizer, (), False)
        self.labels = sorted({"O", *rule_tags(options)})
        self.learnt_types: list[str] = []
        names = ["", *self.labels]
        self.outside = names.index("O")
        self.rules, self.entities = Rules(self, names), Entities(names)
        self.strings = {"tags": names, "entity_types": self.entities.strings}

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.tokenizer(text)
        tags, confidence = self.rules(tokens, tokens.mask.long() * self.outside, tokens.mask.float())
        offsets = torch.stack([tokens.starts, tokens.ends], 2)
        outputs = {"tags": tags, "offsets": offsets, "confidence": confidence, "length": tokens.lengths}
        entities: dict[str, Tensor] = self.entities(tags, tokens.starts, tokens.ends, confidence)
        return outputs | entities

    def notes_for_task(self) -> dict[str, Any]:
        return {"learnt_types": self.learnt_types}

    def characters(self) -> Iterable[str]:
        return self.rules.characters()

    def facts(self) -> dict[str, Any]:
        return self.rules.facts
