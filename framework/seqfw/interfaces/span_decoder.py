"""A span decoder picks one run of tokens."""

from abc import ABC, abstractmethod

from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.options import Options


class SpanDecoder(Component, ABC):
    """`vectors` is [batch, tokens, input_size], and `lengths` [batch] may hold 0."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The best span's first and last token [batch, 2], and its probability [batch]."""

    @abstractmethod
    def loss(self, vectors: Tensor, lengths: Tensor, spans: Tensor) -> Tensor:
        """The mean loss. `spans` is [batch, 2]."""
