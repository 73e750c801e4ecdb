"""A new task, with a kind of answer of its own: the one word that a text is about."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Example, Field
from seqfw.interfaces import MASKED, Dataset, Head, Slots, Tokens
from seqfw.layers import TextStack, token_at
from seqfw.tasks import Answer, AnswerForm, Excerpt, Item, Output, Scores, Task, Toy, View

_TOY = "text,keyword\n" + "what a late goal,goal\nprices rose again,prices\nsome rain is due,rain\n" * 40


class KeywordTask(Task):
    fields = (Field("text"), Field("keyword"))
    answer = AnswerForm(
        "keyword",
        {
            "keyword": Excerpt("text", "offsets"),
            "start": Item("offsets", 0),
            "end": Item("offsets", 1),
            "score": Output("score"),
        },
        [View("excerpt", "keyword", "text"), View("probability", "score")],
    )
    toy = Toy({"toy.csv": _TOY}, "to find three keywords", lambda dev: dev["accuracy"] == 1)

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        pairs = zip(examples, answers, strict=True)
        right = sum(example["keyword"].lower() == answer["keyword"].lower() for example, answer in pairs)
        return Scores({"accuracy": right / len(examples)})


class Keyword(Head):
    """A softmax over the text's tokens."""

    task = KeywordTask()

    def __init__(self, options: plugin.Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.stack = TextStack(slots, data.column("text"))
        self.output = nn.Linear(self.stack.size, 1, bias=False)

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        probabilities = self.logits(tokens).softmax(1) * tokens.mask
        best = probabilities.argmax(1, keepdim=True)
        offsets = torch.cat([tokens.starts.gather(1, best), tokens.ends.gather(1, best)], 1)
        return {"offsets": offsets, "score": probabilities.amax(1)}

    def logits(self, tokens: Tokens) -> Tensor:
        """[batch, tokens]"""
        return self.output(self.stack(tokens)).squeeze(2) + ~tokens.mask * MASKED

    def loss(self, batch: list[Example]) -> Tensor:
        tokens = self.stack.tokenize(example["text"] for example in batch)
        starts = tokens.starts.new_tensor([[_start(example)] for example in batch])
        return functional.cross_entropy(self.logits(tokens), token_at(tokens, starts).squeeze(1))


def _start(example: Example) -> int:
    keyword, text = re.escape(example["keyword"]), example["text"]
    if found := re.search(rf"\b{keyword}\b", text, re.IGNORECASE) or re.search(keyword, text, re.IGNORECASE):
        return found.start()
    raise SeqfwError(f"The keyword '{example['keyword']}' is not in its text: {text:.60}")
