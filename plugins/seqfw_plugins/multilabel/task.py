"""Any number of labels for a text, or for a pair of texts."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, ByLabel, ChosenLabels, Description, Scores, Task, Toy, View
from seqfw_plugins.parts.metrics import answer_row, precision_recall_f1, scores_by_label, surest_first
from seqfw_plugins.parts.texts import SAMPLES, TEXT_INPUTS, TEXTS, shown_text, small_vocabulary, try_a_checkpoint
from seqfw_plugins.parts.toys import cue_table

_CUES = [("goal", "sport"), ("price", "money"), ("goal price", "sport|money"), ("雨", "weather")] * 50


class MultilabelTask(Task):
    fields = (*TEXTS, Field("labels", "labels"))
    inputs = TEXT_INPUTS
    answer = AnswerForm(
        "labels",
        {"labels": ChosenLabels("chosen"), "scores": ByLabel("scores")},
        [View("text", "labels"), View("bars", "scores", caption="Probability of each label")],
    )
    toy = Toy(cue_table("text,labels", _CUES), "to give texts their topics", lambda dev: dev["micro_f1"] >= 0.9)
    normalizes = True
    samples = SAMPLES

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "multilabel-pretrained")

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        return "multilabel", small_vocabulary(teacher)

    def student_options(self, teacher: Description) -> dict[str, Any]:
        return {"labels": teacher.labels}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        counts = Counter(label for example in examples for label in example["labels"])
        labels = [label for label, _ in counts.most_common(1)]
        answer = {"labels": labels, "scores": dict.fromkeys(labels, 1.0)}
        return f"always answering '{''.join(labels)}'", [answer] * len(examples)

    def doubt(self, example: Example, answer: Answer) -> float:
        """How sure the model is of the label that it would most like to add or remove."""
        given = set(example["labels"])
        return _surest_change(answer["scores"], added=answer["scores"].keys() - given, removed=given)

    def uncertainty(self, answer: Answer) -> float:
        return float(sum(min(score, 1 - score) for score in answer["scores"].values()))

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """Macro F1 is the mean over the labels that the examples or the answers have."""
        gold, predicted, right = Counter[str](), Counter[str](), Counter[str]()
        mistakes = []
        for example, answer in zip(examples, answers, strict=True):
            wanted, chosen = set(example["labels"]), set(answer["labels"])
            gold.update(wanted)
            predicted.update(chosen)
            right.update(wanted & chosen)
            if wanted != chosen:
                surest = _surest_change(answer["scores"], added=chosen - wanted, removed=wanted - chosen)
                sides = [", ".join(sorted(side)) or "(none)" for side in (wanted, chosen)]
                wrong = sorted(wanted ^ chosen)
                mistakes.append(answer_row(example, shown_text(example), *sides, score=surest, labels=wrong))
        by_label = scores_by_label(right, predicted, gold)
        micro = precision_recall_f1(right.total(), predicted.total(), gold.total())
        metrics = {
            "micro_f1": micro.pop("f1"),
            "macro_f1": sum(row["f1"] for row in by_label) / len(by_label) if by_label else math.nan,
            **micro,
            "exact_match": 1 - len(mistakes) / len(examples),
        }
        result = Scores(metrics, {"by_label": by_label, "mistakes": surest_first(mistakes)})
        result.note_unknown(set(gold) - set(answers[0]["scores"]))
        return result


def _surest_change(scores: dict[str, float], added: set[str], removed: set[str]) -> float:
    return float(max([scores[label] for label in added] + [1 - scores.get(label, 0) for label in removed]))
