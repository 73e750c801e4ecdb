"""Stands in for `scan`, `loop` and fused cells while a model is traced.

A step is traced once, in line, between a Begin and an End node. `stitching` then moves what lies between
them into the body of a Scan or a Loop. What does not depend on the step stays outside, and so runs once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from seqfw.control import Tensors, is_static_one
from seqfw.interfaces import MASKED, Cell

DOMAIN = "seqfw"
ONE_ROW = "row"
"""The name of a body that sees one row of the batch at a time."""

Layout = tuple[torch.dtype, Sequence[int]]


@dataclass(frozen=True)
class ScanMark:
    states: int
    reverse: bool
    name: str = "step"
    """Of its body."""


@dataclass(frozen=True)
class LoopMark:
    pass


@dataclass(frozen=True)
class BranchMark:
    """A loop of one step or none. The last input of its Begin says which."""


@dataclass(frozen=True)
class FusedMark:
    cells: tuple[Cell, ...]
    has_lengths: bool


@dataclass(frozen=True)
class SizeMark:
    """The size of an axis of one of a marker's outputs."""

    marker: int
    output: int
    axis: int


@dataclass
class Markers:
    fuses_attention: bool = False
    """Whether the file may have onnxruntime's own operators."""
    takes_single_rows: bool = False
    marks: list[Any] = field(default_factory=list)
    """What each marker node means. Its attribute `mark` is an index into this."""
    trying: bool = False
    """Whether the step that is being traced is a trial, of which only the shapes are kept."""

    def scan(
        self,
        step: Callable[..., tuple[Tensors, Tensors]],
        state: Tensors,
        xs: Tensors,
        constants: Tensors,
        reverse: bool,
        name: str = "step",
    ) -> tuple[Tensors, Tensors]:
        slices = [(x.dtype, (x.shape[0], *x.shape[2:])) for x in xs]
        inside = _node("Begin", self._note(None), (*state, *xs), [*_layouts(state), *slices])
        after, ys = step(inside[: len(state)], inside[len(state) :], constants)
        stacked = [(y.dtype, (y.shape[0], xs[0].shape[1], *y.shape[1:])) for y in ys]
        mark = self._note(ScanMark(len(state), reverse, name))
        outputs = _node("End", mark, (*inside, *after, *ys), [*_layouts(state), *stacked])
        return outputs[: len(state)], outputs[len(state) :]

    def each_row(self, function: Callable[..., Tensor], inputs: Tensors) -> Tensor:
        as_steps = tuple(x[None] for x in inputs)
        _, [results] = self.scan(lambda _, row, __: ((), (function(*row),)), (), as_steps, (), False, ONE_ROW)
        return results.squeeze(0)

    def loop(self, step: Callable[..., tuple[Tensor, Tensors]], state: Tensors, constants: Tensors) -> Tensors:
        within_trial, self.trying = self.trying, True
        _, trial = step(state, constants)  # shows which axes grow; its nodes are dropped as unused
        self.trying = within_trial
        mark = self._note(None)
        inside = _node("Begin", mark, state, self._growing(mark, state, trial))
        if within_trial:  # these have the result's shapes. Going on would double the work for each outer loop
            return inside
        again, after = step(inside, constants)
        mark = self._note(LoopMark())
        return _node("End", mark, (*inside, again, *after), self._growing(mark, state, trial))

    def branch(self, condition: Tensor, function: Callable[[Tensors], Tensors], state: Tensors) -> Tensors:
        inside = _node("Begin", self._note(None), (*state, condition), _layouts(state))
        after, mark = function(inside), self._note(BranchMark())
        # The tracer takes an input's sizes for 2 or more, so these go where an input does.
        return _node("End", mark, (*inside, *after), self._growing(mark, state, after, least=2))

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
    ) -> Tensors:
        (batch, steps, width), new = queries.shape, keys.shape[-2]
        total = cache[0].shape[2] + new if cache else new
        if bias is not None:  # before 1.20, onnxruntime broadcasts it along the batch alone
            bias = _expanded(bias, (batch, heads, steps, total))
        inputs = [queries, keys, values, None, None if mask is None else mask.int(), bias, *cache]
        shapes = [queries.shape, *[(batch, heads, total, width // heads)] * len(cache)]
        attributes: Any = {"num_heads": heads, "scale": scale, "mask_filter_value": MASKED}
        types = [queries.dtype] * len(shapes)
        return tuple(
            torch.onnx.ops.symbolic_multi_out(
                "com.microsoft::MultiHeadAttention", inputs, attributes, dtypes=types, shapes=shapes, version=1
            )
        )

    def fused(
        self, cells: tuple[Cell, ...], x: Tensor, lengths: Tensor | None, state: Tensors | None
    ) -> tuple[Tensor, Tensors]:
        (batch, steps, _), hidden = x.shape, cells[0].hidden_size
        inputs = (x, *([] if lengths is None else [lengths.int()]), *(part[None] for part in state or ()))
        layouts: list[Layout] = [(x.dtype, (steps, len(cells), batch, hidden))]
        layouts += [(x.dtype, (len(cells), batch, hidden))] * cells[0].states
        mark = self._note(FusedMark(cells, lengths is not None))
        outputs, *last = _node("Fused", mark, (inputs[0].transpose(0, 1), *inputs[1:]), layouts)
        return outputs.permute(2, 0, 1, 3).flatten(2), tuple(part[0] for part in last)

    def _note(self, mark: Any) -> int:
        self.marks.append(mark)
        return len(self.marks) - 1

    def _growing(self, marker: int, state: Tensors, trial: Tensors, least: int = 0) -> list[Layout]:
        """The state's layouts, with an unknown size on each axis that a step changes."""
        sizes: dict[tuple[str, str], int] = {}
        layouts = []
        for output, (before, after) in enumerate(zip(state, trial, strict=True)):
            shape = list(before.shape)
            for axis, change in enumerate(zip(map(str, before.shape), map(str, after.shape), strict=True)):
                if change[0] != change[1]:
                    if change not in sizes:
                        mark = self._note(SizeMark(marker, output, axis))
                        sizes[change] = _node("Size", mark, (before,), [(torch.int64, ())])[0].item()  # type: ignore[assignment]
                        torch._check(sizes[change] >= least)
                    shape[axis] = sizes[change]
            layouts.append((before.dtype, shape))
        return list(layouts)


def _expanded(x: Tensor, sizes: Sequence[int]) -> Tensor:
    """Names only the sizes that change, as it takes nodes to compute each."""
    x = x[(None,) * (len(sizes) - x.dim())]
    return x.expand([size if is_static_one(own) else -1 for own, size in zip(x.shape, sizes, strict=True)])


def _layouts(tensors: Tensors) -> list[Layout]:
    return [(tensor.dtype, tensor.shape) for tensor in tensors]


def _node(kind: str, mark: int, inputs: Tensors, outputs: list[Layout]) -> Tensors:
    dtypes, shapes = zip(*outputs, strict=True)
    return tuple(
        torch.onnx.ops.symbolic_multi_out(
            f"{DOMAIN}::{kind}", inputs, {"mark": mark}, dtypes=dtypes, shapes=shapes, version=1
        )
    )
