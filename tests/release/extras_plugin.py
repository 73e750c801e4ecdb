"""The head that made format1/extras, in today's interfaces."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.data import Example, Field
from seqfw.interfaces import MASKED, Dataset, Head, Slots, Tokens
from seqfw.layers import TextStack
from seqfw.tasks import Answer, Scores, Task


class MultilabelTask(Task):
    fields = (Field("text"), Field("labels"))

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        pairs = [(_labels(gold), set(answer["labels"]) - {""}) for gold, answer in zip(examples, answers, strict=True)]
        right, total = sum(len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs)
        return Scores({"micro_f1": 2 * right / total})


class Multilabel(Head):
    class Options(plugin.Options):
        threshold: float = 0.5
        """A label is given where its probability is higher."""

    task = MultilabelTask()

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


def _labels(example: Example) -> set[str]:
    return {label.strip() for label in example["labels"].split("|")}


@plugin.hookimpl
def seqfw_components() -> list[plugin.Registration]:
    return [
        plugin.Registration("head", "multilabel", Multilabel),
        plugin.Registration("cell", "peephole", "seqfw_extras.peephole:Peephole"),
        plugin.Registration("representation", "shape", "seqfw_extras.shape:Shape"),
    ]
