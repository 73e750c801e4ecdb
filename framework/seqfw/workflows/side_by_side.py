"""A teacher and its student, compared."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqfw.data.source import Example
from seqfw.data.splits import FEWEST_SCORED, is_handful
from seqfw.inspection.costs import costs
from seqfw.prediction.answers import Row
from seqfw.prediction.predictor import Predictor
from seqfw.system.strict_json import json_value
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
    inputs: Sequence[Row],
) -> dict[str, Any]:
    """`taught` are answers of the teacher that the student did not learn, and `dev` are true examples.

    The two are timed on `inputs`. A handful of either kind of example gives no score.
    """
    result: dict[str, Any] = {"agreement": {}}
    measured = costs([(*teacher, inputs), (*student, inputs)], "cpu", 1)
    for name, cost in zip(("teacher", "student"), measured, strict=True):
        result[name] = {key: cost[key] for key in ("megabytes", "median_ms", "timed_in")}

    if is_judged := not is_handful(dev):
        theirs, ours = (task.evaluate(model, dev) for model, _ in (teacher, student))
        for name, scores in (("teacher", theirs), ("student", ours)):
            result[name] = dict(list(scores.metrics.items())[:2]) | result[name]
        if _is_far_below(ours, theirs):
            metric = next(iter(theirs.metrics))
            figures = f"its {metric} is {ours.first:.3g}, against {theirs.first:.3g}"
            log.warning(f"The student is far worse than its teacher: {figures}. {_ADVICE}")
    else:
        log.info(f"To see how often each model is right, give --dev with {FEWEST_SCORED} new examples or more.")

    if is_handful(taught):
        log.info("There are too few unlabelled texts to hold some out, so no agreement is given.")
    else:
        agreement = task.evaluate(student[0], taught)
        metric, value = next(iter(agreement.metrics.items()))
        result["agreement"] = {metric: value}
        has_target = len(fields_for(task, teacher[0].description.inputs)) > len(inputs[0])
        if not is_judged and has_target and _is_far_from(agreement, task.evaluate(teacher[0], taught[:100])):
            log.warning(f"The student is far from its teacher: their agreement is only {value:.3g}. {_ADVICE}")
    return dict(json_value(result))


def _is_far_below(student: Scores, teacher: Scores) -> bool:
    return student.signed_score < teacher.signed_score - _FAR_WORSE * abs(teacher.signed_score)


def _is_far_from(agreement: Scores, perfect: Scores) -> bool:
    """`perfect` is the teacher's agreement with itself. An error is 0 there, so the other metrics count.

    They count together, as a student that beats its teacher may still give few answers that are wholly the same.
    """
    shares = [
        value / perfect.metrics[name] for name, value in agreement.metrics.items() if perfect.metrics.get(name, 0) > 0.5
    ]
    return sum(shares) < (1 - 2 * _FAR_WORSE) * len(shares)
