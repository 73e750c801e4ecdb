"""A head is the model for a task: its parts, its `forward` and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from seqfw.control import Tensors
from seqfw.data.source import Example
from seqfw.interfaces.batches import Batches
from seqfw.interfaces.component import Component
from seqfw.interfaces.dataset import Dataset
from seqfw.interfaces.session import Session
from seqfw.options import Options, Part
from seqfw.prediction.description import Input
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task

Slots = Mapping[str, Part | None]
"""The top-level parts of a spec, by kind."""


@dataclass(frozen=True)
class Trace:
    """What a head adds to `seqfw trace`."""

    steps: Sequence[str] = ()
    """The tokens that its step decoder read."""
    tables: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)


class Head(Component, ABC):
    """Assembles the model from `slots`, the spec's top-level parts."""

    task: ClassVar[Task]
    slots: ClassVar[dict[str, Any]] = {"tokenizer": "words", "representation": "embedding", "encoder": "none"}
    """The kinds of top-level part that it takes, each with its default."""
    inputs: tuple[Input, ...] = (Input("text"),)
    """What `forward` takes, in order. By default, those of the task's inputs that are not optional."""
    settings: Mapping[str, int | float] = {}
    """Optional inputs with their defaults. `forward` takes each by name, as a tensor of shape [1]."""
    labels: Sequence[str] = ()
    """The names of the columns of an output that has one for each label."""
    strings: Mapping[str, Sequence[str]] = {}
    """For each output that is text: `forward` returns indexes, and these are the strings they stand for."""

    def __init_subclass__(cls, **options: Any) -> None:
        if isinstance(vars(cls).get("task"), Task) and "inputs" not in vars(cls):
            optional = {field.name for field in cls.task.fields if field.optional}
            cls.inputs = tuple(Input(name) for name, field in cls.task.inputs.items() if field not in optional)
        super().__init_subclass__(**options)

    @classmethod
    def class_for(cls, options: Any) -> type["Head"]:
        """The class that is built, where some options call for another model of the same task."""
        return cls

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options)
        self.normal_form: Any = None
        """Where its task `normalizes`, the run sets this module, and calling the head goes through it."""

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        call = partial(super().__call__, **settings)
        return call(*inputs) if self.normal_form is None else self.normal_form(call, inputs)

    @abstractmethod
    def forward(self, *inputs: Any, **settings: Any) -> dict[str, Tensor]:
        """Inference. Text comes as int64 code points [batch, characters]. Outputs are batch first."""

    def loss(self, batch: Any) -> Tensor:
        """The mean loss on one of `batches`."""
        raise NotImplementedError(f"{self.title} must define `loss`, or `fit`.")

    # The defaults below suit most heads.

    @classmethod
    def needs_data(cls, options: Options, slots: Slots) -> bool:
        """False where the parts come trained, so that a run can be built with no training file."""
        built = cls.class_for(options)
        return built is cls or built.needs_data(options, slots)

    @classmethod
    def needs_dev(cls, options: Any) -> bool:
        """True where it fits something on dev examples, so that some are held out even if too few for a score."""
        return False

    @classmethod
    def is_solved(cls, options: Any) -> bool:
        """True where `fit` finds its weights from all the examples at once, and has no epochs to choose among."""
        return False

    def batches(self, examples: Iterable[Example]) -> Batches:
        """Prepares training data, once. By default a batch is a list of examples."""
        items, task = list(examples), type(self).task
        characters = np.array([len(task.inputs_of(item, self.inputs)[self.inputs[0].name]) for item in items])
        return Batches(characters // 4 + 1, lambda rows: [items[row] for row in rows])

    def training_step(self, batch: Any, carried: Tensors, progress: float) -> tuple[Tensor, Tensors]:
        """The loss, and tensors to carry to the epoch's next batch. `progress` runs from 0 to 1."""
        return self.loss(batch), ()

    def fit(self, session: Session) -> Scores | None:
        """Learns the weights, and returns the dev scores. Override it to do without gradient descent."""
        return session.train_by_gradient()

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Scores each epoch, to pick the best. Override it where the task's `evaluate` is too slow for that."""
        return type(self).task.evaluate(model, examples)

    def forget_examples(self) -> None:
        """Drops what a run may keep of its training data, and a file must not. `export` calls it first."""

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        """Goes through one input again, while `seqfw trace` watches its tokenizers, cells and attention."""
        self(*inputs, **{name: torch.tensor([value]) for name, value in self.settings.items()})
        return Trace()
