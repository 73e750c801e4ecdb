"""A new task: any number of labels for a text, each with a sigmoid of its own."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.data import Example
from seqfw.interfaces import MASKED, Answer, Dataset, Head, Scores, Slots, Tokens
from seqfw.layers import TextStack


class Multilabel(Head):
    class Options(plugin.Options):
        threshold: float = 0.5
        """A label is given where its probability is higher."""

    fields = ("text", "labels")
    toy_files = {
        "toy.csv": "text,labels\n" + "a late goal,sport\nprices rose,money\nthe goal of prices,sport|money\n" * 40
    }

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.stack = TextStack(slots, data.column("text"))
        self.labels = self.fitted("labels", lambda: sorted(set().union(*map(_labels, data.train))))
        self.strings = {"labels": ["", *self.labels]}
        self.output = nn.Linear(self.stack.size, len(self.labels))

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        """`labels` has a place for each label, which holds its name or is empty."""
        scores = self.logits(self.stack.tokenizer(text)).sigmoid()
        names = torch.arange(1, len(self.labels) + 1, device=text.device)
        return {"labels": names * (scores > self.options.threshold), "scores": scores}

    def logits(self, tokens: Tokens) -> Tensor:
        return (self.output(self.stack(tokens)) + ~tokens.mask[:, :, None] * MASKED).amax(1)

    def loss(self, batch: list[Example]) -> Tensor:
        logits = self.logits(self.stack.tokenize(example["text"] for example in batch))
        gold = [[label in _labels(example) for label in self.labels] for example in batch]
        return functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(gold))

    @classmethod
    def score(cls, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        pairs = [(_labels(gold), set(answer["labels"]) - {""}) for gold, answer in zip(examples, answers, strict=True)]
        right, total = sum(len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs)
        return Scores({"micro_f1": 2 * right / total})


def _labels(example: Example) -> set[str]:
    return {label.strip() for label in example["labels"].split("|")}
