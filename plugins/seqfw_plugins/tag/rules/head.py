"""Finds entities by patterns and word lists alone."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor

from seqfw import SeqfwError, plugin
from seqfw.interfaces import Dataset, Head, Slots, Tokenizer
from seqfw.layers import required
from seqfw_plugins.tag.entities import Entities
from seqfw_plugins.tag.rules.rules import RuleOptions, Rules, rule_tags
from seqfw_plugins.tag.task import TagTask


class RulesAlone(Head):
    Options = RuleOptions

    task = TagTask()
    slots: ClassVar[dict[str, Any]] = {"tokenizer": "words"}

    def __init__(self, options: RuleOptions, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        if data.train:
            raise SeqfwError("Rules learn nothing. Leave out --train, or set them beside a model, as in the recipe tag.")
        if not rule_tags(options):
            raise SeqfwError(
                "There are no rules. Set head.detect, head.patterns.TYPE or head.words.TYPE, "
                """as in --set 'head.detect=["email", "phone"]'"""
            )
        self.tokenizer = required(slots, "tokenizer").create(Tokenizer, (), False)
        self.labels = sorted({"O", *rule_tags(options)})
        names = ["", *self.labels]
        self.outside = names.index("O")
        self.rules, self.entities = Rules(self, names), Entities(names)
        self.strings = {"tags": names, "entity_types": self.entities.strings}

    @classmethod
    def needs_data(cls, options: plugin.Options, slots: Slots) -> bool:
        return False

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.tokenizer(text)
        tags, confidence = self.rules(tokens, tokens.mask.long() * self.outside, tokens.mask.float())
        offsets = torch.stack([tokens.starts, tokens.ends], 2)
        outputs = {"tags": tags, "offsets": offsets, "confidence": confidence, "length": tokens.lengths}
        entities: dict[str, Tensor] = self.entities(tags, tokens.starts, tokens.ends, confidence)
        return outputs | entities

    def characters(self) -> Iterable[str]:
        return self.rules.characters()

    def facts(self) -> dict[str, Any]:
        return self.rules.facts
