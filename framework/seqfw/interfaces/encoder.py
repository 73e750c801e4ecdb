"""An encoder puts vectors in context."""

from abc import ABC, abstractmethod

from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.options import Options


class Encoder(Component, ABC):
    """Vectors → vectors in context. Padding must not change what real positions get."""

    size: int
    """The output's width. Set it in `__init__`."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """[batch, steps, input_size] and [batch] → [batch, steps, size]. A length may be 0."""

    def last(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[batch, size] The state after the whole sequence, given what `forward` returned."""
        return at_last(states, lengths)


def at_last(states: Tensor, lengths: Tensor) -> Tensor:
    """[batch, steps, size] → [batch, size], at each row's last real step (the first, if it has none)."""
    index = (lengths - 1).clamp(min=0)[:, None, None].expand(-1, 1, states.shape[2])
    return states.gather(1, index).squeeze(1)
