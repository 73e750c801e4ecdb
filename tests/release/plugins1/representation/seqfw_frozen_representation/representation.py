"""Hash embeddings: a token's vector is the sum of two rows that its key picks, so there is no vocabulary."""

from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus


class FrozenRepresentation(Representation):
    class Options(plugin.Options):
        dim: int = 64
        """The vectors' width."""
        rows: int = 10_007
        """The table's size."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        self.size = options.dim
        self.table = nn.Embedding(options.rows, options.dim)
        nn.init.normal_(self.table.weight, std=0.1)

    def forward(self, tokens: Tokens) -> Tensor:
        """[batch, tokens, size]"""
        return self.table(tokens.keys % self.options.rows) + self.table(tokens.keys % (self.options.rows - 1))
