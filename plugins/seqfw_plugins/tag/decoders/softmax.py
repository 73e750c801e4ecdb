"""Tags each token by itself, so a sequence may be ill formed."""

from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import Grammar, TagDecoder
from seqfw.layers import length_mask
from seqfw.plugin import Options


class Softmax(TagDecoder):
    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options, input_size, grammar)
        self.emissions = nn.Linear(input_size, len(grammar.first))

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.emissions(vectors).softmax(2)
        return probabilities.argmax(2), probabilities

    def loss(self, vectors: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        mask = length_mask(lengths, tags.shape[1])
        total = functional.cross_entropy(self.emissions(vectors[mask]), tags[mask], reduction="sum")
        return total / lengths.sum().clamp(min=1)
