"""A teacher and its student, compared."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqfw.data.source import Example
from seqfw.inspection.costs import latencies, megabytes
from seqfw.tasks.predictor import Predictor
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task, fields_for

log = logging.getLogger(__name__)

_FAR_WORSE = 0.1
"""A student that loses this share of the teacher's score gets a warning."""
_ADVICE = "Give it more unlabelled texts of the kind that it will meet, raise --augment, or choose a larger --student."


def side_by_side(
    task: Task,
    teacher: tuple[Predictor, Path],
    student: tuple[Predictor, Path],
    taught: Sequence[Example],
    dev: Sequence[Example],
) -> dict[str, Any]:
    """`taught` are answers of the teacher that the student did not learn, and `dev` are true examples."""
    agreement = task.evaluate(student[0], taught)
    metric, value = next(iter(agreement.metrics.items()))
    inputs = [task.inputs_of(example, teacher[0].description.inputs) for example in taught]
    has_target = len(fields_for(task, teacher[0].description.inputs)) > len(inputs[0])
    result: dict[str, Any] = {"agreement": {metric: value}}
    quality: dict[str, Scores] = {}
    for name, (model, path) in (("teacher", teacher), ("student", student)):
        if dev:
            quality[name] = task.evaluate(model, dev)
        metrics = dict(list(quality[name].metrics.items())[:2]) if dev else {}
        result[name] = metrics | {"megabytes": megabytes(path), "median_ms": latencies(model, inputs)["median_ms"]}

    if dev and _is_far_below(quality["student"], quality["teacher"]):
        metric = next(iter(quality["teacher"].metrics))
        ours, theirs = (result[name][metric] for name in ("student", "teacher"))
        log.warning(
            f"The student is far worse than its teacher: its {metric} is {ours:.3g}, against {theirs:.3g}. {_ADVICE}"
        )
    elif not dev:
        log.info("Agreement says how well the student copies the teacher. To see how often each is right, give --dev.")
        if has_target and _is_far_from(agreement, task.evaluate(teacher[0], taught[:100])):
            log.warning(
                f"The student is far from its teacher: they agree with a {metric} of only {value:.3g}. {_ADVICE}"
            )
    return result


def _is_far_below(student: Scores, teacher: Scores) -> bool:
    return student.merit < teacher.merit - _FAR_WORSE * abs(teacher.merit)


def _is_far_from(agreement: Scores, perfect: Scores) -> bool:
    """`perfect` is the teacher's agreement with itself. An error is 0 there, so the first other metric counts."""
    name = next((name for name, value in perfect.metrics.items() if round(value)), None)
    return name is not None and agreement.metrics[name] < (1 - 2 * _FAR_WORSE) * perfect.metrics[name]
