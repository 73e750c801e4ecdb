"""Tags each token through a small network of its own."""

from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Grammar, TagDecoder
from seqfw.layers import length_mask


class FrozenDecoder(TagDecoder):
    class Options(plugin.Options):
        hidden: int = 64
        """The network's inner width."""

    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options, input_size, grammar)
        tags = len(grammar.first)
        self.emissions = nn.Sequential(nn.Linear(input_size, options.hidden), nn.ReLU(), nn.Linear(options.hidden, tags))

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The tags [batch, tokens], and each tag's probability [batch, tokens, tags]."""
        probabilities = self.emissions(vectors).softmax(2)
        return probabilities.argmax(2), probabilities

    def loss(self, vectors: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        real = length_mask(lengths, tags.shape[1])
        return functional.cross_entropy(self.emissions(vectors[real]), tags[real])
