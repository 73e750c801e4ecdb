"""Luong's score: sᵀ W h."""

from torch import Tensor, nn

from seqfw.interfaces import Attention
from seqfw.plugin import Options


class Multiplicative(Attention):
    def __init__(self, options: Options, query_size: int, memory_size: int) -> None:
        super().__init__(options, query_size, memory_size)
        self.w = nn.Linear(memory_size, query_size, bias=False)

    def keys(self, states: Tensor) -> Tensor:
        keys: Tensor = self.w(states)
        return keys

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.mT
