"""A number for a text, or for a pair of texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqfw.data import Example, Field, place_of
from seqfw.tasks import Answer, AnswerForm, Description, Output, Scores, Task, View
from seqfw_plugins.correlation import pearson, spearman
from seqfw_plugins.tasks import toys
from seqfw_plugins.tasks.texts import SAMPLES, TEXT_INPUTS, TEXTS, shown_text, small_vocabulary

_SHOWN = 20


class RegressTask(Task):
    fields = (*TEXTS, Field("value", "number"))
    inputs = TEXT_INPUTS
    answer = AnswerForm("value", {"value": Output("value")}, [View("numbers", "value")])
    toy = toys.values()
    normalizes = True
    samples = SAMPLES
    advice = "regress-pretrained should do better, from a larger file."

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        return "regress", small_vocabulary(teacher)

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        return "always answering the mean", [{"value": np.mean([example["value"] for example in examples])}] * len(
            examples
        )

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        gold, predicted = (np.array([item["value"] for item in side]) for side in (examples, answers))
        errors = np.abs(predicted - gold)
        metrics = {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
            "pearson": pearson(gold, predicted),
            "spearman": spearman(gold, predicted),
        }
        mistakes = [
            {
                "text": shown_text(examples[row]),
                "gold": float(gold[row]),
                "predicted": float(predicted[row]),
                "place": place_of(examples[row]),
            }
            for row in np.argsort(-errors)[:_SHOWN]
        ]
        return Scores(metrics, {"mistakes": mistakes}, lower_is_better=True)
