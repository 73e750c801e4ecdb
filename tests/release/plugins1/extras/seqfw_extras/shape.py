"""What a token looks like: its length, and whether its first and last character are capitals, digits and so on."""

import torch
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Representation, Tokens
from seqfw.layers import Corpus

_LONGEST = 12
_POINTS = 512


class Shape(Representation):
    class Options(plugin.Options):
        dim: int = 16
        """The vectors' width."""

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options, corpus)
        self.size = options.dim
        self.length = nn.Embedding(_LONGEST + 1, self.size)
        self.first, self.last = nn.Embedding(_POINTS, self.size), nn.Embedding(_POINTS, self.size)

    def forward(self, tokens: Tokens) -> Tensor:
        first = tokens.characters.gather(1, tokens.starts)
        last = tokens.characters.gather(1, (tokens.ends - 1).clamp(min=0))
        length = (tokens.ends - tokens.starts).clamp(max=_LONGEST)
        return self.length(length) + self.first(_classes(first)) + self.last(_classes(last))


def _classes(points: Tensor) -> Tensor:
    """One class for the capitals and one for the digits. Other code points fall into classes by their remainder."""
    capital, digit = (points >= ord("A")) & (points <= ord("Z")), (points >= ord("0")) & (points <= ord("9"))
    return torch.where(capital, ord("A"), torch.where(digit, ord("0"), points % _POINTS))
