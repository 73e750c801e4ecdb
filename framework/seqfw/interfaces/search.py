"""A search drives a step decoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from torch import Tensor

from seqfw.control import Tensors
from seqfw.interfaces.component import Component


class Decoding(NamedTuple):
    """What a search starts from."""

    step: Callable[[Tensor, Tensors, Tensors], tuple[Tensor, Tensors]]
    """Token [rows], state, constants → logits [rows, size], state."""
    token: Tensor
    """[batch] The first input."""
    state: Tensors
    constants: Tensors
    limits: Tensor
    """[batch] The most tokens to generate, which may be 0."""
    end: int | None
    """The token that ends a sequence, if any does."""
    shared: bool = False
    """Whether its decoder `shares_among_hypotheses`. A search may then also drop the rows of inputs that have ended."""


class Search(Component, ABC):
    """Chooses the tokens that a step decoder generates."""

    settings: Mapping[str, int | float] = {}
    """Optional inputs of the model, with their defaults. `forward` takes each by name, with shape [1]."""
    reads_prompt: bool = False
    """Whether `forward` also takes `prompt` [batch, steps]: the tokens that it continues, some of them repeated."""

    @abstractmethod
    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens [batch, steps], `end` included and padded with 0, and their log probability [batch]."""
