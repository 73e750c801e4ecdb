"""For a head with no training data: it adopts the output layer that its representation came with."""

from typing import Protocol, runtime_checkable

from torch import nn

from seqfw import SeqfwError
from seqfw.interfaces import Representation, Slots, TrainedOutput


@runtime_checkable
class ComesTrained(Protocol):
    def trained_output(self, task: str) -> TrainedOutput:
        """The last layer that it came with, for a head of that name."""


def needs_training(slots: Slots) -> bool:
    """For `Head.needs_data`."""
    chosen = slots["representation"]
    return bool(slots["encoder"] or not chosen or not issubclass(chosen.cls, ComesTrained))


def trained_output(representation: Representation, task: str) -> TrainedOutput:
    assert isinstance(representation, ComesTrained)  # or the run would have needed training data
    return representation.trained_output(task)


def adopt(module: nn.Module, output: TrainedOutput) -> None:
    """Gives the weights of `output` to `module`, which must be an affine map of that shape, or hold just one."""
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear)]
    if [layer.weight.shape for layer in layers] != [output.weight.shape]:
        name = getattr(module, "title", "The head")
        raise SeqfwError(f"{name} cannot take a checkpoint's output layer, so it needs training data.")
    layers[0].load_state_dict({"weight": output.weight, "bias": output.bias})
