"""The shapes that each interface promises."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from seqfw import interfaces as kinds
from seqfw.interfaces import Component


def shape_fault(component: Component, arguments: tuple[Any, ...], result: Any) -> str | None:
    """For one call of its `forward`. None in a shape stands for any size."""
    for what, tensor, shape in _promises(component, arguments, result):
        if not isinstance(tensor, Tensor):
            return f"gives a {type(tensor).__name__} as {what}. Return a tensor."
        if tensor.dim() != len(shape) or any(b not in (a, None) for a, b in zip(tensor.shape, shape, strict=True)):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            return f"gives {what} the shape {list(tensor.shape)}. Make it [{wanted}]."
    return None


def _promises(part: Component, arguments: Any, result: Any) -> Iterator[tuple[str, Any, tuple[int | None, ...]]]:
    match part:
        case kinds.Tokenizer():
            for name in ("keys", "starts", "ends"):
                yield f"`{name}`", getattr(result, name), (len(arguments[0]), max(int(result.lengths.max()), 1))
        case kinds.Representation():
            rows = arguments[0].keys.shape[: 1 + part.per_token]
            if part.sparse:
                yield from ((f"`{name}`", getattr(result, name), (*rows, None)) for name in ("indices", "values"))
            else:
                yield "its vectors, whose width is `self.size`,", result, (*rows, part.size)
        case kinds.Encoder():
            yield "its states, whose width is `self.size`,", result, (*arguments[0].shape[:2], part.size)
        case kinds.Attention():
            yield "the contexts", result, (*arguments[0].shape[:2], arguments[2].shape[2])
        case kinds.TagDecoder():
            yield "the tags", result[0], arguments[0].shape[:2]
            yield "the probabilities", result[1], (*arguments[0].shape[:2], None)
        case kinds.SpanDecoder():
            yield "the spans", result[0], (len(arguments[0]), 2)
            yield "the probabilities", result[1], (len(arguments[0]),)
        case kinds.StepDecoder():
            yield "the logits", result[0], (len(arguments[0]), None)
            yield from (("its state", state, (len(arguments[0]), *state.shape[1:])) for state in result[1])
        case kinds.Search():
            yield "the tokens", result[0], (len(arguments[0].token), None)
            yield "the scores", result[1], (len(arguments[0].token),)
        case kinds.Head():
            for name, output in result.items():
                yield f"'{name}'", output, (len(arguments[0]), *getattr(output, "shape", ())[1:])
