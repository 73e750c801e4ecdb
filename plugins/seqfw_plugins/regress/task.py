"""A number for a text, or for a pair of texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, Description, Output, Scores, Task, Toy, View
from seqfw_plugins.parts.correlation import pearson, spearman
from seqfw_plugins.parts.metrics import number_tables
from seqfw_plugins.parts.texts import SAMPLES, TEXT_INPUTS, TEXTS, small_vocabulary, try_a_checkpoint
from seqfw_plugins.parts.toys import cue_table

_CUES = [("great", 5), ("awful", 1), ("fair", 3), ("好", 4)] * 50


class RegressTask(Task):
    fields = (*TEXTS, Field("value", "number"))
    inputs = TEXT_INPUTS
    answer = AnswerForm("value", {"value": Output("value")}, [View("numbers", "value", caption="Predicted value")])
    toy = Toy(cue_table("text,value", _CUES), "to rate texts by one word", lambda dev: dev["pearson"] >= 0.9)
    normalizes = True
    samples = SAMPLES

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "regress-pretrained")

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        return "regress", small_vocabulary(teacher)

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        mean = np.mean([example["value"] for example in examples])
        return "always answering the mean", [{"value": mean}] * len(examples)

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        gold, predicted = (np.array([item["value"] for item in side]) for side in (examples, answers))
        errors = np.abs(predicted - gold)
        metrics = {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
            "pearson": pearson(gold, predicted),
            "spearman": spearman(gold, predicted),
        }
        return Scores(metrics, number_tables(examples, gold, predicted, errors), lower_is_better=True)
