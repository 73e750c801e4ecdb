"""Tags from left to right. Each tag's softmax knows the tag before, and allows only those that may follow it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors, scan
from seqfw.interfaces import MASKED, Grammar, TagDecoder
from seqfw.layers import length_mask
from seqfw.plugin import Options


class Chain(TagDecoder):
    forbidden: Tensor

    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options, input_size, grammar)
        self.start = len(grammar.first)  # the last row of the transitions
        self.emissions = nn.Linear(input_size, self.start)
        self.transitions = nn.Parameter(torch.zeros(self.start + 1, self.start))
        self.register_buffer("forbidden", ~torch.cat([grammar.follows, grammar.first[None]]) * MASKED)

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        first = (torch.full_like(lengths, self.start),)
        _, (tags, probabilities) = scan(_step, first, (self.emissions(vectors),), (self.transitions + self.forbidden,))
        return tags, probabilities

    def loss(self, vectors: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        before = functional.pad(tags[:, :-1], (1, 0), value=self.start)
        logits = self.emissions(vectors) + (self.transitions + self.forbidden)[before]
        real = length_mask(lengths, tags.shape[1])
        return functional.cross_entropy(logits[real], tags[real])


def _step(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
    probabilities = (x[0] + constants[0][state[0]]).softmax(1)
    tag = probabilities.argmax(1)
    return (tag,), (tag, probabilities)
