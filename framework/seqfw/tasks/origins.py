"""What a run's dev scores were measured against, and the names that they may therefore have."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from seqfw.data.source import Example
from seqfw.data.splits import FEWEST_SCORED, is_handful
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task, example_key

log = logging.getLogger(__name__)

T = TypeVar("T")

HELD_OUT, DEV_FILE, TEACHER, LEARNT = "held-out rows", "a dev file", "a teacher", "learnt rows"
_KEY = "_origin"


def marked(examples: Iterable[Example], origin: str) -> list[Example]:
    """Examples that say where they came from. A teacher's answer stays one, whatever is then done with it."""
    return [example if example.get(_KEY) == TEACHER else example | {_KEY: origin} for example in examples]


def origin_of(dev: Sequence[Example], held_out: bool = False) -> str:
    found = {example.get(_KEY) for example in dev}
    unmarked = HELD_OUT if held_out else DEV_FILE
    return next((origin for origin in (LEARNT, TEACHER, HELD_OUT) if origin in found), unmarked)


def unlearnt(task: Task, dev: Sequence[Example], train: Iterable[Example]) -> list[Example]:
    """The examples of a dev file whose inputs are not training inputs too."""
    if are_tables(dev):
        return list(dev)
    if unseen := {example_key(task, example) for example in dev}:
        unseen.difference_update(example_key(task, example) for example in train)
    fair = [example for example in dev if example_key(task, example) in unseen]
    if len(fair) < len(dev):
        log.warning(f"{len(dev) - len(fair):,} of {len(dev):,} dev texts are training texts too, and are not scored.")
    return fair


def can_score(dev: Sequence[Example]) -> bool:
    """Whether a score on them means anything. A table of numbers is many rows, so its task counts those."""
    return origin_of(dev) != LEARNT and (are_tables(dev) or not is_handful(dev))


def are_tables(examples: Sequence[Example]) -> bool:
    return any(isinstance(value, np.ndarray) for example in examples[:1] for value in example.values())


def named_for(origin: str, metrics: Mapping[str, T]) -> dict[str, T]:
    """Against a teacher's answers, `accuracy` is `agreement`, and `f1` is `agreement_f1`."""
    if origin != TEACHER:
        return dict(metrics)
    return {
        name.replace("accuracy", "agreement") if "accuracy" in name else f"agreement_{name}": value
        for name, value in metrics.items()
    }


def final_scores(scores: Scores | None, dev: Sequence[Example], held_out: bool) -> Scores | None:
    """What a run keeps of the scores that its training ended with. It tells the user what they are."""
    if dev and not can_score(dev):
        fault = "may have been learnt" if origin_of(dev) == LEARNT else f"has under {FEWEST_SCORED} different examples"
        log.warning(f"No score is given, as the dev data {fault}.")
        return None
    if not scores:
        if held_out:
            log.info(f"No score is given, as that takes {FEWEST_SCORED} held-out examples. The model has learnt all.")
        return None
    origin = origin_of(dev, held_out)
    log.info(f"The dev scores were measured against {origin}.")
    scores.warn()
    names = dict(zip(scores.metrics, named_for(origin, scores.metrics), strict=True))
    tables = {
        title: [{names.get(key, key): value for key, value in row.items()} for row in rows]
        for title, rows in scores.tables.items()
    }
    return dataclasses.replace(scores, metrics=named_for(origin, scores.metrics), tables=tables)
