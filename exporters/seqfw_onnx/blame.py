"""Finds the component that made an export fail."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx_ir as ir
import onnxruntime
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from seqfw.control import Tensors
from seqfw.data import Example
from seqfw.interfaces import Component, Run
from seqfw_onnx import optimization
from seqfw_onnx.tracing import trace

Call = tuple[Any, Any]

MAX_CALLS = 40


def culprit(run: Run, traced: list[Example], failed: list[Example]) -> str:
    """Exports each component by itself, the innermost first, and names the first that misbehaves."""
    examples, calls = _calls(run, traced), _calls(run, failed)
    for suspect in (_mixes_rows, _exports_wrongly):
        for component in calls:
            if component in examples and suspect(component, examples[component][0], calls[component]):
                return component.title
    # Those that were not called through `forward` could not be tried by themselves.
    untried = [part for part in run.head.modules() if isinstance(part, Component) and part not in calls]
    return " or ".join(dict.fromkeys(part.title for part in reversed(untried)))


def _calls(run: Run, rows: list[Example]) -> dict[Component, list[Call]]:
    """What each component was given and gave back. One that ends sooner comes first."""
    calls: dict[Component, list[Call]] = defaultdict(list)

    def note(component: Any, arguments: Any, named: Any, result: Any) -> None:
        if len(calls[component]) < MAX_CALLS:
            calls[component].append(((arguments, named), result))

    components = [part for part in run.head.modules() if isinstance(part, Component) and part is not run.head]
    hooks = [component.register_forward_hook(note, with_kwargs=True) for component in components]
    try:
        run.answer(rows, {})
        run.answer(rows[:1], {})
    finally:
        for hook in hooks:
            hook.remove()
    return calls


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _with_tensors(component: Component, arguments: Any) -> Callable[..., Tensors]:
    leaves, outline = tree_flatten(arguments)

    def call(*tensors: Tensor) -> Tensors:
        remaining = iter(tensors)
        filled = [next(remaining) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
        positional, named = tree_unflatten(filled, outline)
        return tuple(_tensors(component(*positional, **named)))

    return call


def _agree(expected: Tensor, actual: Any) -> bool:
    return expected.shape == actual.shape and np.allclose(expected.numpy(), actual, rtol=1e-4, atol=1e-4)


def _mixes_rows(component: Component, example: Call, calls: list[Call]) -> bool:
    """Whether a row gets another result by itself, or a second time."""
    for arguments, result in [example, *calls]:
        with torch.no_grad():
            alone = _with_tensors(component, arguments)(*(tensor[-1:] for tensor in _tensors(arguments)))
        for whole, row in zip(_tensors(result), alone, strict=True):
            if whole[-1:].shape == row.shape and not _agree(whole[-1:], row.numpy()):
                return True
    return False


def _exports_wrongly(component: Component, example: Call, calls: list[Call]) -> bool:
    inputs = tuple(_tensors(example[0]))
    try:
        model = trace(component, _with_tensors(component, example[0]), inputs, [list(range(x.dim())) for x in inputs])
        optimization.finish(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(
            ir.to_proto(model).SerializeToString(), options, ["CPUExecutionProvider"]
        )
        names = [item.name for item in session.get_inputs()]
        for arguments, result in calls:
            outputs = session.run(None, {n: x.numpy() for n, x in zip(names, _tensors(arguments), strict=True)})
            if not all(map(_agree, _tensors(result), outputs)):
                return True
    except Exception:
        return True
    return False
