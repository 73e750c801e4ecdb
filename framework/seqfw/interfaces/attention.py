"""Attention reads the encoder's output for a decoder's state."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from seqfw.interfaces.component import Component
from seqfw.options import Options

MASKED = -1e9
"""Added to a score, it gives a weight of 0. Unlike -inf, it leaves a row with nothing to read finite."""


class AttentionWeights(nn.Module):
    """The softmax of attention scores. `seqfw trace` shows what passes through one."""

    def forward(self, scores: Tensor) -> Tensor:
        return scores.softmax(-1)


class Attention(Component, ABC):
    """Scores each of the encoder's states against a query. The context is their softmax-weighted sum."""

    def __init__(self, options: Options, query_size: int, memory_size: int) -> None:
        super().__init__(options)
        self.weights = AttentionWeights()

    def keys(self, states: Tensor) -> Tensor:
        """[batch, source, memory_size] → what `scores` needs of them. It runs once for a source."""
        return states

    @abstractmethod
    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """`queries` is [batch, steps, query_size], and the scores [batch, steps, source]."""

    def forward(self, queries: Tensor, keys: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        """The contexts [batch, steps, memory_size]. `mask` [batch, source] is true at real states."""
        weights: Tensor = self.weights(self.scores(queries, keys) + ~mask[:, None] * MASKED)
        return weights @ states
