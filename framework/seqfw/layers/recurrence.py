"""Unrolls any cell along a sequence."""

from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

import torch
from torch import Tensor

from seqfw.control import Fused, Tensors, is_static_one, recorder, scan, where_rows
from seqfw.interfaces.cell import Cell
from seqfw.interfaces.tokenizer import length_mask


@dataclass
class Unrolled:
    cell: Cell
    x: Tensor
    state: Tensors
    backward: bool = False


unroll_log: ContextVar[list[Unrolled] | None] = ContextVar("unroll_log", default=None)
"""While `trace` or `report` looks on, each call of `unroll` is noted here. A fused kernel shows no steps."""


def unroll(
    cell: Cell, x: Tensor, state: Tensors | None = None, lengths: Tensor | None = None
) -> tuple[Tensor, Tensors]:
    """[batch, steps, input] → the outputs [batch, steps, hidden], and the last state.

    With `lengths`, which must be 1 or more, the last state is the one at each row's own end.
    """
    fused = declared_kernel(cell)
    if fused and (active := recorder.get()):
        return active.fused((cell,), x, lengths, state)
    state = cell.initial_state(x) if state is None else state
    if (seen := unroll_log.get()) is not None:
        seen.append(Unrolled(cell, x, state))
    if fused and fused.kernel != "gru_reset_before" and lengths is None:
        return _run_kernel(fused, x, state, cell.training)
    return step_by_step(cell, x, state, lengths)


def unroll_both_ways(forward: Cell, backward: Cell, x: Tensor, lengths: Tensor) -> Tensor:
    """[batch, steps, 2 × hidden] Each row's backward pass starts at its own last step."""
    if declared_kernel(forward) and (active := recorder.get()):
        return active.fused((forward, backward), x, lengths.clamp(min=1), None)[0]
    ahead = unroll(forward, x)[0]
    # Flipping each row within its length trains much faster than packed sequences do.
    behind = flip(unroll(backward, flip(x, lengths))[0], lengths)
    if seen := unroll_log.get():
        seen[-1].backward = True
    return torch.cat([ahead, behind], -1)


def flip(x: Tensor, lengths: Tensor) -> Tensor:
    """Reverses [batch, steps, size] within each row's length, and leaves the padding where it is."""
    steps = torch.arange(x.shape[1], device=x.device)
    index = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    return x.gather(1, index[:, :, None].expand(-1, -1, x.shape[2]))


def step_by_step(cell: Cell, x: Tensor, state: Tensors, lengths: Tensor | None = None) -> tuple[Tensor, Tensors]:
    """`unroll` through the cell's own `forward`, whatever it declares."""

    def step(state: Tensors, inputs: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
        output, after = cell(inputs[0], state)
        return (tuple(after) if lengths is None else where_rows(inputs[1], after, state)), (output,)

    if is_static_one(x.shape[1]) and lengths is None:
        output, after = cell(x.squeeze(1), state)
        return output[:, None], tuple(after)
    xs = (x,) if lengths is None else (x, length_mask(lengths, x.shape[1]))
    state, (outputs,) = scan(step, tuple(state), xs)
    return outputs, state


def declared_kernel(cell: Cell) -> Fused | None:
    """What the cell declares, unless a subclass has since changed what it computes."""
    for cls in type(cell).__mro__:
        if "fused" in vars(cls):
            return cell.fused()
        if "forward" in vars(cls) or "initial_state" in vars(cls):
            break
    return None


def _run_kernel(fused: Fused, x: Tensor, state: Tensors, training: bool) -> tuple[Tensor, Tensors]:
    weights = [fused.input_weight, fused.hidden_weight, fused.input_bias, fused.hidden_bias]
    if x.is_cuda:
        weights = _in_one_block(weights)
        x, state = x.to(weights[0].dtype), tuple(part.to(weights[0].dtype) for part in state)
    before = [part[None].contiguous() for part in state]
    kernel = getattr(torch, fused.kernel)
    hidden = before if fused.kernel == "lstm" else before[0]
    keeps_gradients = training or torch.is_grad_enabled()
    # Autocast would give cuDNN fp16, even where bf16 was asked for. Masks overflow in that, and gradients vanish.
    with torch.autocast(x.device.type, enabled=False) if x.is_cuda else nullcontext():
        # The flags: has biases, layers, dropout, training, bidirectional, batch first.
        outputs, *after = kernel(x, hidden, weights, True, 1, 0.0, keeps_gradients, False, True)
    return outputs, tuple(part[0] for part in after)


def _in_one_block(weights: list[Tensor]) -> list[Tensor]:
    """cuDNN would otherwise make this copy itself, with a warning."""
    parts = torch.cat([part.flatten() for part in weights]).split([part.numel() for part in weights])
    return [part.view_as(like) for part, like in zip(parts, weights, strict=True)]
