"""From a vector for each token to one for the text."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from torch import Tensor, nn

from seqfw.interfaces.attention import MASKED
from seqfw.interfaces.encoder import at_last
from seqfw.interfaces.tokenizer import Tokens


class Pooling(nn.Module):
    """[batch, tokens, size] → [batch, size]

    `last` finds the state after the whole text. Give `TextStack.last`, which knows a two-way encoder's.
    """

    Kind: TypeAlias = Literal["last", "mean", "max", "attention"]

    def __init__(self, kind: Kind, size: int, last: Callable[[Tensor, Tensor], Tensor] = at_last) -> None:
        super().__init__()
        self.kind, self.last = kind, last
        self.attention = None
        if kind == "attention":
            self.attention = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))

    def forward(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """[batch, tokens, size] → [batch, size]. A text with no token gives zeros."""
        mask, lengths = tokens.mask[:, :, None], tokens.lengths[:, None]
        pooled: Tensor
        if self.attention:
            weights = self.attention(vectors).masked_fill(~mask, MASKED).softmax(1)
            pooled = (weights * vectors).sum(1)
        elif self.kind == "mean":
            pooled = (vectors * mask).sum(1) / lengths.clamp(min=1)
        elif self.kind == "max":
            pooled = vectors.masked_fill(~mask, MASKED).amax(1)
        else:
            pooled = self.last(vectors, tokens.lengths)
        return pooled * (lengths > 0)
