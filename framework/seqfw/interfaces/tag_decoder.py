"""A tag decoder gives each token a tag."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.options import Options


class Grammar(NamedTuple):
    """Which sequences of tags are well formed. All are boolean."""

    follows: Tensor
    """[tags, tags] The column's tag may follow the row's."""
    first: Tensor
    """[tags] It may begin a sequence."""
    last: Tensor
    """[tags] It may end one."""


class TagDecoder(Component, ABC):
    """`vectors` is [batch, tokens, input_size], and `lengths` [batch] may hold 0."""

    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The best tags [batch, tokens], and each tag's probability [batch, tokens, tags]."""

    @abstractmethod
    def loss(self, vectors: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        """The loss for each token, on average. `tags` is [batch, tokens]."""
