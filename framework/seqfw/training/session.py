"""A run's `Session`: its data, a clock, a log, and checkpoints."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch

from seqfw.interfaces.dataset import Dataset
from seqfw.interfaces.session import Session
from seqfw.system import files
from seqfw.system.hardware import release_freed_memory
from seqfw.system.strict_json import to_json
from seqfw.tasks.origins import can_score, named_for, origin_of
from seqfw.tasks.scores import Scores
from seqfw.training import storage
from seqfw.training.run import StoredRun, evaluating
from seqfw.training.workers import Workers

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 45


class RunSession(Session):
    """`show` moves the progress bar, and `descent` does gradient descent in a session."""

    def __init__(
        self,
        run: StoredRun,
        data: Dataset,
        workers: Workers,
        started: float,
        show: Callable[[float], None],
        descent: Callable[["RunSession"], Scores | None],
    ) -> None:
        self.model = run
        self.data = data
        self.options = run.spec.train
        self.threads = torch.get_num_threads()
        self.workers, self.chief = workers, workers.chief
        self.inherited = run.manifest.inherited
        self.budget = self.options.minutes * 60 if self.options.minutes else None
        self.history: list[dict[str, Any]] = []
        self.resumed: dict[str, Any] | None = None
        self._started = started
        self._show, self._descent = show, descent
        self._progress = 0.0
        if saved := workers.agree(run.folder.read_checkpoint() if workers.chief else None):
            run.head.load_state_dict(saved["weights"])
            self.history, self.resumed = saved["history"], saved["state"]
            self._started -= saved["seconds"]
            log.info(f"Resuming after {_clock(saved['seconds'])} of training.")
        self._saved, self._saving_seconds = self.seconds, 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def checkpoint_due(self) -> bool:
        """A large model takes seconds to write, so it is written as much more seldom."""
        return self.seconds - self._saved > CHECKPOINT_SECONDS * max(self._saving_seconds, 1)

    def train_by_gradient(self) -> Scores | None:
        return self._descent(self)

    def evaluate(self) -> Scores | None:
        with evaluating(self.model.head):
            return self.model.spec.task.evaluate(self.model, self.data.dev) if self.data.dev else None

    def progress(self, fraction: float) -> None:
        self._progress = fraction
        self._show(fraction)

    def record(self, **row: Any) -> None:
        if "dev" in row:
            row["dev"] = named_for(origin_of(self.data.dev), row["dev"]) if can_score(self.data.dev) else {}
        self.history.append({**row, "seconds": round(self.seconds, 2)})
        if self.chief:
            files.write(self.model.folder.metrics, "".join(to_json(line) + "\n" for line in self.history))
            shown: dict[str, float] = {key: row[key] for key in ("epoch", "loss") if key in row}
            shown |= {f"dev {name}": value for name, value in list(row.get("dev", {}).items())[:2]}
            left = self.seconds * (1 / self._progress - 1) if self._progress else 0
            figures = "".join(f"{name} {value:.4g}  " for name, value in shown.items())
            log.info(f"{figures}({_clock(self.seconds)}, {_clock(left)} left)")

    def checkpoint(self, state: dict[str, Any]) -> None:
        began = self.seconds
        if self.chief:
            weights = self.model.head.state_dict()
            content = {"weights": weights, "state": state, "history": self.history, "seconds": self.seconds}
            storage.save(self.model.folder.checkpoint, content)
            release_freed_memory()
        self._saved, self._saving_seconds = self.seconds, self.seconds - began

    def save_weights(self) -> None:
        if self.chief:
            self.model.save_weights()

    def use_held_out(self) -> None:
        self.model.manifest.held_out_used = self.data.held_out


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(max(seconds, 0)))).removeprefix("0:")
