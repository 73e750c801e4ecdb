"""A step decoder gives the odds of the next token."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from seqfw.control import Tensors, scan, where_rows
from seqfw.interfaces.component import Component
from seqfw.interfaces.tokenizer import length_mask
from seqfw.interfaces.vocabulary import Vocabulary
from seqfw.options import Options

IGNORED = -100
"""The target at a padded position."""


class Memory(NamedTuple):
    """The encoder's output."""

    states: Tensor
    """[batch, steps, memory_size]"""
    mask: Tensor
    """[batch, steps] True at real steps."""
    last: Tensor
    """[batch, memory_size] The state after the whole source."""


class StepDecoder(Component, ABC):
    """Token, state → logits, state. A language model has no memory, and its `memory_size` is None.

    The state and the constants are batch first, so that a search can repeat and reorder their rows.
    """

    window: int | None = None
    """How many earlier tokens it can read, where a longer prompt should be reported as truncated."""
    shares_among_hypotheses: bool = False
    """Whether `forward` can take an input's hypotheses as adjacent rows, with one row for them all in the constants and
    in every tensor of the state but the first."""

    def __init__(self, options: Options, vocabulary: Vocabulary, memory_size: int | None) -> None:
        super().__init__(options)

    @abstractmethod
    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        """The first state, and the constants that every step gets, for a batch as large as `like`."""

    @abstractmethod
    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """`token` is [batch], and the logits [batch, vocabulary.size]."""

    # The defaults below take one step at a time. Override them where there is a faster route.

    def unroll(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """The logits [batch, steps, vocabulary.size] after each of `tokens`, and the last state."""

        def step(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
            logits, state = self(x[0], state, constants)
            return state, (logits,)

        state, (logits,) = scan(step, state, (tokens,), constants)
        return logits, state

    def loss(
        self, tokens: Tensor, targets: Tensor, state: Tensors, constants: Tensors, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensors]:
        """The cross-entropy of `targets` [batch, steps], summed over those that are not `IGNORED`."""
        logits, state = self.unroll(tokens, state, constants)
        flat = logits.flatten(0, 1), targets.flatten()
        return functional.cross_entropy(*flat, reduction="sum", label_smoothing=smoothing), state

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        """The state after each row's first `lengths` tokens, which may be none."""

        def step(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
            return where_rows(x[1], self(x[0], state, constants)[1], state), ()

        return scan(step, state, (tokens, length_mask(lengths, tokens.shape[1])), constants)[0]
