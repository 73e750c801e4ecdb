"""Finds what is wrong with a component's code, and where."""

import traceback
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from seqfw.control import Tensors
from seqfw.errors import SeqfwError
from seqfw.interfaces import Cell, Component
from seqfw.layers.recurrence import declared_kernel, step_by_step, unroll

_BATCH_SIZES = (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 256, 1025)
_STEPS = 12
_ESCAPES = {
    **dict.fromkeys(["item", "tolist", "__int__", "__float__", "__index__"], "takes a Python number with .item()"),
    **dict.fromkeys(["numpy", "__array__"], "calls numpy"),
    **dict.fromkeys(["__bool__", "equal", "allclose", "is_nonzero"], "branches on a tensor's value"),
}


def raised_in(error: BaseException) -> tuple[Component, str] | None:
    """The innermost component that was running when `error` was raised, and its line of code."""
    found = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        owner, module = frame.f_locals.get("self"), frame.f_globals.get("__name__", "")
        if isinstance(owner, Component) and module.partition(".")[0] != "torch":
            found = owner, f"{frame.f_code.co_filename}, line {line}"
    cause = error.__cause__ or error.__context__
    return found or (raised_in(cause) if cause else None)


def check_cells(head: Component) -> None:
    """Refuses a model with a cell that a trace would get wrong."""
    for cell in head.modules():
        if isinstance(cell, Cell) and (fault := cell_fault(cell)):
            raise SeqfwError(f"The export is refused, because {cell.title} {fault} No file was written.")


def cell_fault(cell: Cell) -> str | None:
    """Why a cell's export could be wrong, as the rest of a sentence about it. A trace sees one step of one batch."""
    x = torch.randn(max(_BATCH_SIZES), _STEPS, cell.input_size, generator=torch.Generator().manual_seed(0))
    try:
        with torch.no_grad():
            with _NoEscapes():
                fault = _shape_fault(cell, x[:3, 0])
            return fault or _memory_fault(cell, x[:3]) or _batch_fault(cell, x[:, :3])
    except _Escape as escape:
        place = found[1] if (found := raised_in(escape)) else "its step"
        return f"{escape} ({place}), which a file cannot do. Keep to tensor operations, such as torch.where."


class _Escape(Exception):
    """A value has left tensor code."""


class _NoEscapes(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if what := _ESCAPES.get(getattr(func, "__name__", "")):
            raise _Escape(what)
        return func(*args, **(kwargs or {}))


def _shape_fault(cell: Cell, x: Tensor) -> str | None:
    before = cell.initial_state(x)
    match cell(x, before):
        case (Tensor() as output, tuple(after) | list(after)):
            if output.shape != (len(x), cell.hidden_size):
                return f"gives an output of shape {list(output.shape)}. Make it [batch, hidden_size]."
            if (found := [list(part.shape) for part in after]) != (wanted := [list(part.shape) for part in before]):
                return f"turns a state of shapes {wanted} into {found}. Set `states`, or define `initial_state`."
            return None
    return "must return `output, state`, where the state is a tuple of tensors, such as `h, (h,)`."


def _memory_fault(cell: Cell, x: Tensor) -> str | None:
    """A step must give the same result however often it has been taken before."""
    state = cell.initial_state(x)
    before = _attributes(cell)
    first, *later = (cell(x[:, 0], state)[0] for _ in range(_STEPS))
    changed = [name for name, value in _attributes(cell).items() if before.get(name) != value]
    if changed or not all(_close(first, output) for output in later):
        what = f"`self.{changed[0]}`" if changed else "a result for the same input"
        return (
            f"keeps a counter or other state outside `state`, or draws random numbers outside training: {what} "
            "changes from step to step. Carry it in the state, as a tensor."
        )
    if declared_kernel(cell) and not _close(unroll(cell, x)[0], _steps(cell, x)[0]):
        return "declares a fused kernel that its `forward` does not equal. Mend one, or remove `fused`."
    return None


def _batch_fault(cell: Cell, x: Tensor) -> str | None:
    alone = _steps(cell, x[:1])[0]
    for size in _BATCH_SIZES:
        if not _close(alone, _steps(cell, x[:size])[0][:1]):
            return (
                f"branches on the batch size, or mixes batch mates: a row gets another result among {size} rows "
                "than alone. Treat each row by itself."
            )
    return None


def _steps(cell: Cell, x: Tensor) -> tuple[Tensor, Tensors]:
    return step_by_step(cell, x, cell.initial_state(x))


def _attributes(cell: Cell) -> dict[str, Any]:
    return {name: value for name, value in vars(cell).items() if isinstance(value, int | float)}


def _close(a: Tensor, b: Tensor) -> bool:
    return torch.allclose(a, b, rtol=1e-3, atol=1e-4, equal_nan=True)
