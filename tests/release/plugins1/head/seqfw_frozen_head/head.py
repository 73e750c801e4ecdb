"""A new task: a number for a text. Its data is a table with the columns `text` and `rating`."""

import statistics
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.data import Example
from seqfw.interfaces import Answer, Dataset, Head, Scores, Slots, Tokens
from seqfw.layers import TextStack


class FrozenHead(Head):
    fields = ("text", "rating")
    toy_files = {"toy.csv": "text,rating\n" + "a great film,5\nquite dull,1\nnot bad at all,3\n" * 40}

    def __init__(self, options: plugin.Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.stack = TextStack(slots, data.column("text"))
        # What is counted on the training data goes through `fitted`, which stores it in the run.
        self.mean = self.fitted("mean", lambda: statistics.fmean(map(_rating, data.train)))
        self.output = nn.Linear(self.stack.size, 1)

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        """Code points [batch, characters] in, and the answer's parts by name out."""
        return {"rating": self.rate(self.stack.tokenizer(text))}

    def rate(self, tokens: Tokens) -> Tensor:
        total = (self.stack(tokens) * tokens.mask[:, :, None]).sum(1)
        return self.output(total / tokens.lengths.clamp(min=1)[:, None]).squeeze(1) + self.mean

    def loss(self, batch: list[Example]) -> Tensor:
        ratings = self.rate(self.stack.tokenize(example["text"] for example in batch))
        return (ratings - torch.tensor(list(map(_rating, batch)), device=ratings.device)).square().mean()

    @classmethod
    def score(cls, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        errors = [abs(answer["rating"] - _rating(example)) for example, answer in zip(examples, answers, strict=True)]
        return Scores({"mae": statistics.fmean(errors)}, lower_is_better=True)


def _rating(example: Example) -> float:
    try:
        return float(example["rating"])
    except ValueError:
        raise SeqfwError(f"The rating '{example['rating']}' is not a number.") from None
