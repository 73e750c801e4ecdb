"""A head is a task: its examples, its model, its loss, its metrics and its outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from seqfw.control import Tensors
from seqfw.data import Example
from seqfw.data.batches import Batches
from seqfw.data.options import DataOptions
from seqfw.data.splits import shuffled_split
from seqfw.interfaces.component import Component
from seqfw.options import Options, Part
from seqfw.runtime.description import AnswerKind, Input
from seqfw.runtime.predictor import Answer, Predictor
from seqfw.scores import Scores, scores_by_length

if TYPE_CHECKING:
    from seqfw.training.session import Session

Slots = Mapping[str, Part | None]


@dataclass(frozen=True)
class Column:
    """One field of some examples, which can be read more than once."""

    examples: Iterable[Example]
    fields: tuple[str, ...]

    def __iter__(self) -> Iterator[Any]:
        return (example[name] for example in self.examples for name in self.fields)


@dataclass(frozen=True)
class Dataset:
    """A run's examples. Both parts are empty when a stored run is opened."""

    train: Iterable[Example] = ()
    dev: Sequence[Example] = ()
    held_out: bool = False
    """The dev examples were taken from the training file."""
    cache: Path | None = None
    """A folder for large arrays. It lasts from `build` until training has ended."""

    def column(self, *fields: str) -> Column:
        return Column(self.train, fields)


@dataclass(frozen=True)
class Trace:
    """What a head adds to `seqfw trace`."""

    steps: Sequence[str] = ()
    """The tokens that its step decoder read."""
    tables: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)


class Head(Component, ABC):
    """Assembles the model from `slots`, the spec's top-level parts."""

    fields: ClassVar[tuple[str, ...]]
    """The keys that a reader must give each example."""
    slots: ClassVar[dict[str, Any]] = {"tokenizer": "words", "representation": "embedding", "encoder": "none"}
    """The kinds of top-level part that it takes, each with its default."""
    answer: ClassVar[AnswerKind] = "raw"
    """How the outputs become an answer."""
    max_characters: ClassVar[int] = 1_000_000
    """The default of `data.max_characters`."""
    toy_files: ClassVar[dict[str, str]] = {}
    """For `seqfw plugins check`, where `fields` are new: the name and content of a file that is easy to learn."""
    inputs: tuple[Input, ...] = (Input("text"),)
    """What `forward` takes, in order."""
    input_fields: ClassVar[Mapping[str, str]] = {}
    """For an input that is not named as a field is, the field that fills it."""
    settings: Mapping[str, int | float] = {}
    """Optional inputs with their defaults. `forward` takes each by name, as a tensor of shape [1]."""
    labels: Sequence[str] = ()
    """The names of the columns of `scores` or `forecast`."""
    strings: Mapping[str, Sequence[str]] = {}
    """For each output that is text: `forward` returns indexes, and these are the strings they stand for."""

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, *inputs: Any, **settings: Any) -> dict[str, Tensor]:
        """Inference. Text comes as int64 code points [batch, characters]. Outputs are batch first."""

    def loss(self, batch: Any) -> Tensor:
        """The mean loss on one of `batches`."""
        raise NotImplementedError(f"{self.title} must define `loss`, or `fit`.")

    @classmethod
    def score(cls, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """Compares answers with the examples that they were given for."""
        raise NotImplementedError(f"{cls.__name__} must define `score`, or `evaluate`.")

    # The defaults below suit most tasks.

    @classmethod
    def given(cls, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        """What the model is given of an example, by input name."""
        return {item.name: example[cls.input_fields.get(item.name, item.name)] for item in inputs}

    @classmethod
    def needs_data(cls, options: Options, slots: Slots) -> bool:
        """False where the parts come trained, so that a run can be built with no training file."""
        return True

    @classmethod
    def split(
        cls, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """Holds out dev examples, where the user gave none."""
        return shuffled_split(list(examples), options, seed)

    def batches(self, examples: Iterable[Example]) -> Batches:
        """Prepares training data, once. By default a batch is a list of examples."""
        items = list(examples)
        lengths = np.array([len(self.given(item, self.inputs)[self.inputs[0].name]) // 4 + 1 for item in items])
        return Batches(lengths, lambda rows: [items[row] for row in rows])

    def training_step(self, batch: Any, carried: Tensors, progress: float) -> tuple[Tensor, Tensors]:
        """The loss, and tensors to carry to the epoch's next batch. `progress` runs from 0 to 1."""
        return self.loss(batch), ()

    def fit(self, session: Session) -> Scores | None:
        """Learns the weights, and returns the dev scores. Override it to do without gradient descent."""
        return session.descend()

    @classmethod
    def evaluate(cls, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Scores a run or an exported file."""
        answers = model.predict([cls.given(example, model.description.inputs) for example in examples])
        scores = cls.score(examples, answers)
        scores.tables["by_length"] = scores_by_length(cls.score, examples, answers, cls.fields)
        return scores

    def validate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Scores each epoch, to pick the best. Override it where `evaluate` is too slow for that."""
        return self.evaluate(model, examples)

    def trace(self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> Trace:
        """Goes through one input again, while `seqfw trace` watches its tokenizers, cells and attention."""
        self(*inputs, **{name: torch.tensor([value]) for name, value in self.settings.items()})
        return Trace()
