"""Warns of a run that has learnt nothing, which would otherwise end as any other does."""

import logging
import random
from itertools import islice

from seqfw.tasks.scores import Scores
from seqfw.tasks.task import HasBaseline
from seqfw.training.run import evaluating
from seqfw.training.session import RunSession

log = logging.getLogger(__name__)

_SAMPLE, _SAMPLED_FROM = 50, 5000
"""With no dev score, so many training examples are tried, from among the first so many."""
_LEAST_GAIN = 0.1
"""Where a score is a share, the part of the baseline's mistakes that a model must avoid."""
_FEWEST_MISTAKES = 3
"""A baseline with fewer leaves too little to gain."""
_LEAST_FALL = 0.01
"""Of the loss, as a share of the first epoch's."""


def warn_if_nothing_learnt(session: RunSession, dev: Scores | None) -> None:
    """The model is compared with its task's baseline. Where the task has none, its loss must have fallen."""
    task, scores, data = session.model.spec.task, dev, "the dev data"
    if not _baseline(scores) and isinstance(task, HasBaseline):
        examples = list(islice(session.data.train, _SAMPLED_FROM))
        sample = random.Random(0).sample(examples, min(len(examples), _SAMPLE))
        with evaluating(session.model.head):
            scores = task.evaluate(session.model, sample)
        data = "its own training examples"
    losses = [row["loss"] for row in session.history if "loss" in row]
    if scores and (baseline := _baseline(scores)):
        simple, description, count = baseline
        if not _is_no_better(scores, simple, count):
            return
        name = next(iter(scores.metrics))
        evidence = f"on {data}, its {name} is {scores.first:.3g}, and {description} gets {simple:.3g}"
    elif len(losses) > 1 and min(losses[1:]) > losses[0] - _LEAST_FALL * abs(losses[0]):
        evidence = f"its loss went from {losses[0]:.3g} in the first epoch to {losses[-1]:.3g} in the last"
    else:
        return
    advice = "Check the data, or add more."
    if not session.model.head.is_solved(session.model.spec.head.options):
        advice = "Check the data, train for longer, or try another train.learning_rate."
    log.warning(f"The model has learnt little or nothing: {evidence}. {advice}")


def _baseline(scores: Scores | None) -> tuple[float, str, int] | None:
    """Its score, what it does, and the number of examples."""
    row = scores.tables.get("significance", [{}])[0] if scores else {}
    return None if row.get("baseline_score") is None else (row["baseline_score"], row["baseline"], row["examples"])


def _is_no_better(scores: Scores, baseline: float, examples: int) -> bool:
    if scores.lower_is_better:
        return scores.first >= baseline > 0
    if max(scores.first, baseline) > 1:
        return scores.first <= baseline
    room = 1 - baseline
    return room * examples >= _FEWEST_MISTAKES and scores.first - baseline < _LEAST_GAIN * room
