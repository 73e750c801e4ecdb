"""What a head has while it learns."""

from typing import Any, Protocol

from seqfw.interfaces.dataset import Dataset
from seqfw.spec.train import TrainOptions
from seqfw.tasks.scores import Scores


class Session(Protocol):
    """Passed to `Head.fit`. When that returns, the head's weights are stored as the run's."""

    data: Dataset
    options: TrainOptions
    threads: int
    resumed: dict[str, Any] | None
    """What was last given to `checkpoint`, if training was cut short. The weights are restored."""
    chief: bool
    """Under torchrun, only this worker's weights are stored."""
    inherited: bool
    """Whether the first weights are an earlier run's, under `train --from`."""
    budget: float | None
    """`train.minutes`, in seconds."""

    @property
    def seconds(self) -> float:
        """The time spent so far, before a break included."""

    @property
    def checkpoint_due(self) -> bool:
        """Whether the last checkpoint is old enough for another."""

    def train_by_gradient(self) -> Scores | None:
        """Gradient descent on `Head.training_step`, which ends with the weights that `train.keep` chooses."""

    def evaluate(self) -> Scores | None:
        """The task's scores on the dev examples, if there are any."""

    def progress(self, fraction: float) -> None:
        """Moves the progress bar."""

    def record(self, **row: Any) -> None:
        """Adds a line to metrics.jsonl, and prints it. `dev` is a dict of metrics."""

    def checkpoint(self, state: dict[str, Any]) -> None:
        """Stores the weights and `state`, which holds tensors, JSON values and dicts of those."""

    def save_weights(self) -> None:
        """Makes the present weights those that the run predicts with, should training be cut short."""

    def use_held_out(self) -> None:
        """Records that the held-out examples are learnt too, so that no later score on them passes for a fair one."""
