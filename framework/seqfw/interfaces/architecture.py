"""An architecture is one family of pretrained encoders: its config, its tensor code and its weights' names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal

from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.options import Options

CheckpointHead = Literal["SequenceClassification", "TokenClassification", "QuestionAnswering"]
"""What a checkpoint was trained for, as the name of its class in transformers ends."""


class Architecture(Component, ABC):
    """Ids → states. Register it under the `model_type` of the checkpoints' config.json.

    Its `Options` are the keys of that file that it reads, and other keys are ignored. So declare every key that
    changes the computation. A `Literal` then refuses, by name, the values that you do not implement.

    With a `head`, build the layers that such a checkpoint has between the encoder and its output layer.
    """

    size: int
    """The states' width. Set it in `__init__`."""
    vocabulary: int
    """The number of ids that it has a vector for. Set it in `__init__`."""
    max_length: int
    """The most ids that it reads at once. Set it in `__init__`."""
    prefix: ClassVar[str]
    """What a checkpoint with a head puts before the names of the encoder's weights, such as `bert`."""
    names: ClassVar[Mapping[str, str]]
    """For each module with weights, its name in a checkpoint, without the prefix. `{}` stands for a number."""
    outputs: ClassVar[Mapping[CheckpointHead, str]] = {
        "SequenceClassification": "classifier",
        "TokenClassification": "classifier",
        "QuestionAnswering": "qa_outputs",
    }
    """The name of each head's output layer in a checkpoint."""

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        """All are [batch, steps], and the states [batch, steps, size].

        `mask` is false at padding, which may lie anywhere but first, and takes no position.
        """

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, size] What the output layer of a SequenceClassification checkpoint reads."""
        return states[:, 0]

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Rearranges a checkpoint's weights, where `names` cannot say how they map to the modules."""
        return weights
