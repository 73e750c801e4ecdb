"""The epochs of gradient descent: the schedule, early stopping, and resuming."""

import dataclasses
import logging
import math
from dataclasses import dataclass

import numpy as np
import torch

from seqfw.data.ragged import Array
from seqfw.errors import SeqfwError
from seqfw.tasks.scores import Scores
from seqfw.training import storage
from seqfw.training.run import evaluating
from seqfw.training.session import RunSession
from seqfw.training.step import Stepper

log = logging.getLogger(__name__)

DEV_SHARE_OF_TIME = 0.1
"""Under a time budget, epochs go without evaluation while it has taken more than this."""


@dataclass
class Position:
    """How far training has come."""

    epoch: int = 0
    batch: int = 0
    steps: int = 0
    progress: float = 0.0
    best: float | None = None
    worse_epochs: int = 0
    pause_seconds: float = 0.0
    """Spent on evaluation and checkpoints between epochs."""
    # Sums over this epoch's batches.
    loss: float = 0.0
    norm: float = 0.0
    largest_norm: float = 0.0
    clipped: int = 0


class Descent:
    def __init__(self, session: RunSession) -> None:
        self.session = session
        self.options = session.options
        self.head = session.model.head
        self.at = Position(**session.resumed["position"]) if session.resumed else Position()

    def run(self) -> Scores | None:
        session = self.session
        if not any(weights.requires_grad for weights in self.head.parameters()):
            return session.evaluate()
        self.batches = self.head.batches(session.data.train)
        self.stepper = Stepper(self.head, self.batches, self.options, session.workers)
        if session.resumed:
            self.stepper.restore(session.resumed["stepper"])
        else:  # the first epoch will replace the run's first weights, which a restart would need
            self._checkpoint()
        self._begins = (session.seconds, self.at.progress)
        self._closing: float | None = None
        self.head.train()
        with torch.random.fork_rng(devices=[]):
            while self.at.progress < 1:
                self._epoch()
        self.head.eval()
        if not session.chief:
            return None
        session.model.load_weights(storage.load(session.model.folder.weights))
        return session.evaluate()

    def _epoch(self) -> None:
        at, session = self.at, self.session
        plan = self._plan()
        while at.batch < len(plan) and at.progress < 1:
            loss, norm = self.stepper.gradients(plan[at.batch], at.steps, at.progress)
            if not math.isfinite(loss + norm):
                raise self._diverged()
            self.stepper.update(at.progress)
            at.batch, at.steps = at.batch + 1, at.steps + 1
            at.loss, at.norm, at.largest_norm = at.loss + loss, at.norm + norm, max(at.largest_norm, norm)
            at.clipped += norm > (self.options.clip or math.inf)
            at.progress, due = session.workers.agree((self._progress(len(plan)), session.checkpoint_due))
            session.progress(min(at.progress, 1))
            if due and at.batch < len(plan) and at.progress < 1:
                self._checkpoint()
        self._end_epoch()

    def _plan(self) -> list[Array]:
        """This epoch's batches. Small data is gone through several times, so that the pauses stay as few."""
        generator = np.random.default_rng([self.options.seed, self.at.epoch])
        plan = self.batches.plan(generator, self.options)
        fewest = 0 if self.session.budget else math.ceil(self.options.min_steps / self.options.epochs)
        if len(plan) < fewest and not self.at.steps and self.session.chief:
            log.info(f"The data is small, so it is repeated for {self.options.min_steps:,} steps (train.min_steps).")
        while 0 < len(plan) < fewest:
            plan = [*plan, *self.batches.plan(generator, self.options)][:fewest]
        return plan

    def _progress(self, batches: int) -> float:
        if not self.session.budget:
            return (self.at.epoch + self.at.batch / batches) / self.options.epochs
        # What follows the last step is timed once the model has learnt a little: before that, a search is slower.
        if self._closing is None and self.at.progress > 0.25:
            reached = self._timed_progress(self.session.budget)
            self._closing = self._closing_seconds()
            self._begins = (self.session.seconds, reached)
        return self._timed_progress(self.session.budget - (self._closing or 0))

    def _timed_progress(self, ends: float) -> float:
        seconds, progress = self._begins
        return progress + (1 - progress) * (self.session.seconds - seconds) / (ends - seconds) if ends > seconds else 1

    def _end_epoch(self) -> None:
        at, session = self.at, self.session
        began = session.seconds
        hurried = session.budget and at.progress < 1 and at.pause_seconds > DEV_SHARE_OF_TIME * began
        pause = session.workers.agree(not hurried)
        row = {
            "epoch": at.epoch + 1,
            "steps": at.steps,
            "loss": at.loss / at.batch,
            "learning_rate": self.options.rate_at(at.progress),
            "gradient_norm": at.norm / at.batch,
            "largest_gradient_norm": at.largest_norm,
            "clipped": at.clipped / at.batch,
        }
        if pause and session.chief:
            session.record(**row, **self._score_and_keep())
        if not session.budget and at.worse_epochs >= (self.options.patience or math.inf):
            log.info(f"Stopping early: the last {at.worse_epochs} epochs were worse on dev than the best.")
            at.progress = 1
        paused = at.pause_seconds + session.seconds - began
        next_epoch = Position(at.epoch + 1, 0, at.steps, at.progress, at.best, at.worse_epochs, paused)
        self.at = session.workers.agree(next_epoch)
        self.stepper.carried = ()
        if pause and self.at.progress < 1:
            self._checkpoint()

    def _score_and_keep(self) -> dict[str, dict[str, float]]:
        at, model = self.at, self.session.model
        scores = self._validate() if self.session.data.dev else None
        finite = all(weights.isfinite().all() for weights in self.stepper.parameters)
        signed_score = scores.signed_score if scores else math.nan  # a metric that is undefined is no divergence
        if not finite or math.isinf(signed_score):
            raise self._diverged()
        is_best = at.best is None or signed_score >= at.best
        if is_best or self.options.keep == "last":
            model.save_weights()
        if is_best:
            at.best, at.worse_epochs = None if math.isnan(signed_score) else signed_score, 0
        else:
            at.worse_epochs += 1
        return {"dev": scores.metrics} if scores else {}

    def _validate(self) -> Scores:
        with evaluating(self.head):
            return self.head.validate(self.session.model, self.session.data.dev)

    def _closing_seconds(self) -> float:
        """An estimate, from a sample, of what follows the last step: a validation and an evaluation."""
        dev = self.session.data.dev
        sample = dev[:: max(min(len(dev) // 32, 16), 1)]
        with evaluating(self.head):
            if sample:
                self.session.model.spec.task.evaluate(self.session.model, sample[:1])  # pays for imports
            began = self.session.seconds
            if sample:
                self.head.validate(self.session.model, sample)
                self.session.model.spec.task.evaluate(self.session.model, sample)
        return (self.session.seconds - began) * len(dev) / max(len(sample), 1)

    def _checkpoint(self) -> None:
        self.session.checkpoint({"position": dataclasses.asdict(self.at), "stepper": self.stepper.state()})

    def _diverged(self) -> SeqfwError:
        return SeqfwError(
            f"The loss became NaN or infinite in epoch {self.at.epoch + 1}, so training stopped. The run keeps "
            "the last good weights, if it had any. Build it again with a lower train.learning_rate or train.clip."
        )
