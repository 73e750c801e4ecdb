"""Bahdanau's score: vᵀ tanh(W s + U h)."""

from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Attention


class Additive(Attention):
    class Options(plugin.Options):
        dim: int = Field(64, ge=1)
        """The width of the sum."""

    def __init__(self, options: Options, query_size: int, memory_size: int) -> None:
        super().__init__(options, query_size, memory_size)
        self.w = nn.Linear(query_size, options.dim)
        self.u = nn.Linear(memory_size, options.dim, bias=False)
        self.v = nn.Linear(options.dim, 1, bias=False)

    def keys(self, states: Tensor) -> Tensor:
        keys: Tensor = self.u(states)
        return keys

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        scores: Tensor = self.v((self.w(queries)[:, :, None] + keys[:, None]).tanh())
        return scores.squeeze(3)
