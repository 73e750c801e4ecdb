"""What `review` asks of a task, to rank rows. A task may define any of these methods."""

import math
from typing import Protocol, runtime_checkable

from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer
from seqfw.tasks.task import Task


@runtime_checkable
class HasDoubt(Protocol):
    def doubt(self, example: Example, answer: Answer) -> float:
        """Higher, the more likely the example is wrong."""


@runtime_checkable
class HasUncertainty(Protocol):
    def uncertainty(self, answer: Answer) -> float:
        """From 0 up, how much a label for this input would teach."""


@runtime_checkable
class HasMarks(Protocol):
    def marked(self, example: Example) -> dict[str, str] | None:
        """The example's text, under its field's name, with its spans typed in. None where they cannot be."""


def marked(task: Task, example: Example) -> dict[str, str] | None:
    return task.marked(example) if isinstance(task, HasMarks) else None


def can_doubt(task: Task) -> bool:
    return isinstance(task, HasDoubt) or type(task).score is not Task.score


def doubt(task: Task, example: Example, answer: Answer) -> float:
    """The task's own; or else, how badly the answer scores on the example."""
    if isinstance(task, HasDoubt):
        return task.doubt(example, answer)
    score = task.score([example], [answer]).signed_score
    return -math.inf if math.isnan(score) else -score


def uncertainty(task: Task, answer: Answer) -> float:
    if not isinstance(task, HasUncertainty):
        raise SeqfwError("This model's answers do not say how sure it is, so it cannot rank unlabelled texts.")
    return task.uncertainty(answer)
