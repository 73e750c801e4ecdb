"""Repetition that exports: `scan` for a known number of steps, `loop` until a condition.

Both are Python loops in PyTorch. During an export they hand their step to the exporter's `Recorder`, which
traces it once. So a step must be a pure function of its arguments: no counter, no branch on a tensor's
value or on the batch size.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

__all__ = ["Tensors", "branch", "dynamic_size", "is_static_one", "loop", "one_by_one", "scan", "where_rows"]

Tensors = tuple[Tensor, ...]
"""A state, the constants, or the inputs or outputs of a step."""
ScanStep = Callable[[Tensors, Tensors, Tensors], tuple[Tensors, Tensors]]
LoopStep = Callable[[Tensors, Tensors], tuple[Tensor, Tensors]]


@dataclass(frozen=True)
class Fused:
    """A standard kernel and its weights, laid out as in `torch.nn.RNNCell`, `LSTMCell` and `GRUCell`."""

    kernel: Literal["rnn_tanh", "rnn_relu", "lstm", "gru", "gru_reset_before"]
    input_weight: Tensor
    hidden_weight: Tensor
    input_bias: Tensor
    hidden_bias: Tensor


class Recorder(Protocol):
    """What an exporter puts in the place of each repetition."""

    def scan(
        self, step: ScanStep, state: Tensors, xs: Tensors, constants: Tensors, reverse: bool
    ) -> tuple[Tensors, Tensors]: ...

    def loop(self, step: LoopStep, state: Tensors, constants: Tensors) -> Tensors: ...

    def branch(self, condition: Tensor, function: Callable[[Tensors], Tensors], state: Tensors) -> Tensors: ...

    takes_single_rows: bool
    """Whether it offers `each_row`."""

    def each_row(self, function: Callable[..., Tensor], inputs: Tensors) -> Tensor: ...

    fuses_attention: bool
    """Whether it offers `attend`."""

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        heads: int,
        scale: float,
        bias: Tensor | None,
        mask: Tensor | None,
        cache: Tensors,
    ) -> Tensors: ...

    def fused(
        self, cells: tuple[Any, ...], x: Tensor, lengths: Tensor | None, state: Tensors | None
    ) -> tuple[Tensor, Tensors]:
        """Each of `cells` is a `Cell`. While a model is traced, its weights hold no values."""


recorder: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextmanager
def recording(active: Recorder) -> Iterator[None]:
    """Inside it, `scan`, `loop` and fused cells are handed to `active`."""
    token = recorder.set(active)
    try:
        yield
    finally:
        recorder.reset(token)


def scan(
    step: ScanStep, state: Tensors, xs: Tensors, constants: Tensors = (), *, reverse: bool = False
) -> tuple[Tensors, Tensors]:
    """Calls `step(state, x, constants) -> (state, y)` along axis 1 of `xs`, which has one step or more.

    Returns the last state and the `y`s, stacked on axis 1 in the order of `xs`. The state keeps its shapes.
    """
    if active := recorder.get():
        return active.scan(step, state, xs, constants, reverse)
    steps = list(zip(*(x.unbind(1) for x in xs), strict=True))
    ys = []
    for x in reversed(steps) if reverse else steps:
        state, y = step(state, x, constants)
        ys.append(y)
    if reverse:
        ys.reverse()
    return state, tuple(torch.stack(column, 1) for column in zip(*ys, strict=True))


def loop(step: LoopStep, state: Tensors, constants: Tensors = ()) -> Tensors:
    """Calls `step(state, constants) -> (again, state)` once, and then while the scalar `again` is true.

    Returns the last state. A tensor of the state may grow from step to step, as a cache does.
    """
    if active := recorder.get():
        return active.loop(step, state, constants)
    again, state = step(state, constants)
    while again:
        again, state = step(state, constants)
    return state


def branch(condition: Tensor, function: Callable[[Tensors], Tensors], state: Tensors) -> Tensors:
    """`function(state)` if the scalar `condition` is true, and otherwise `state`, which may have other sizes.

    The function must take from `state` all that it should not compute otherwise.
    """
    if active := recorder.get():
        return active.branch(condition, function, state)
    return function(state) if condition else state


def one_by_one(alone: Callable[..., Tensor], together: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """`together(*inputs)`. An export that gains from it calls `alone` on each row instead, as a batch of one.

    An int8 file does: its fastest products round all of their input alike, so they may see only one text.
    """
    active = recorder.get()
    return active.each_row(alone, inputs) if active and active.takes_single_rows else together(*inputs)


def dynamic_size(values: Tensor) -> int:
    """The largest of some integers, and at least 1, as a size that may depend on the data in an export."""
    size: int = values.max().clamp(min=1).item()  # type: ignore[assignment]
    torch._check(size >= 1)
    return size


def is_static_one(size: int) -> bool:
    """Whether a size is 1 for every input. Comparing a size that may vary would fix it in an export."""
    return isinstance(size, int) and size == 1


def where_rows(rows: Tensor, these: Tensors, others: Tensors) -> Tensors:
    """`these` where `rows` [batch] is true, and `others` elsewhere."""
    pairs = zip(these, others, strict=True)
    return tuple(torch.where(rows.reshape(-1, *[1] * (a.dim() - 1)), a, b) for a, b in pairs)
