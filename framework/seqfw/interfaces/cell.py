"""A cell is one recurrent step."""

from abc import ABC, abstractmethod

from torch import Tensor

from seqfw.control import Fused, Tensors
from seqfw.interfaces.component import Component
from seqfw.options import Options


class Cell(Component, ABC):
    """Input, state → output, state. The framework unrolls it, and deals with padding and direction."""

    states: int = 1
    """How many [batch, hidden_size] tensors the state has."""

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options)
        self.input_size = input_size
        self.hidden_size = hidden_size

    @abstractmethod
    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """`x` is [batch, input_size], and the output [batch, hidden_size]."""

    def initial_state(self, like: Tensor) -> Tensors:
        """The state before the first step, for a batch as large as `like`. Each tensor is batch first."""
        return tuple(like.new_zeros(like.shape[0], self.hidden_size) for _ in range(self.states))

    def fused(self) -> Fused | None:
        """Declares that `forward` equals a standard kernel, which then runs in its place."""
        return None

    def gates(self, x: Tensor, state: Tensors) -> dict[str, Tensor]:
        """For `seqfw trace`: the step's gates by name, each [batch, hidden_size]."""
        return {}
