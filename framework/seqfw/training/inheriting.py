"""Copies an earlier run's weights into a model that may have more words and labels."""

from collections.abc import Sequence

import torch

from seqfw.errors import SeqfwError
from seqfw.interfaces.component import Component
from seqfw.interfaces.head import Head


def check_same_inputs(old: Sequence[str], new: Sequence[str]) -> None:
    if list(old) != list(new):
        raise SeqfwError(f"The earlier run takes {' and '.join(old)}, and the new data has {' and '.join(new)}.")


def _inputs(head: Head) -> list[str]:
    return [" ".join([item.name, *item.columns]) for item in head.inputs]


@torch.no_grad()
def inherit_weights(head: Head, earlier: Head) -> None:
    check_same_inputs(_inputs(earlier), _inputs(head))
    known, parameters = earlier.state_dict(), dict(head.named_parameters(remove_duplicate=False))
    components = {f"{name}.".lstrip("."): part for name, part in head.named_modules() if isinstance(part, Component)}
    for name, weights in head.state_dict().items():
        if name not in known:
            continue
        if known[name].shape == weights.shape:
            weights.copy_(known[name])
        elif name in parameters:  # a buffer of another shape has been computed anew
            place = max((place for place in components if name.startswith(place)), key=len)
            components[place].inherit(name.removeprefix(place), weights, known[name])
