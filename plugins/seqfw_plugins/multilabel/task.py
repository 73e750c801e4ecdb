"""Any number of labels for a text, or for a pair of texts."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

from seqfw.data import Example, Field, place_of
from seqfw.tasks import Answer, AnswerForm, ByLabel, ChosenLabels, Description, Scores, Task, Toy, View
from seqfw_plugins.parts.metrics import most_confident, precision_recall_f1
from seqfw_plugins.parts.texts import SAMPLES, TEXT_INPUTS, TEXTS, shown_text, small_vocabulary
from seqfw_plugins.parts.toys import among_fillers


def _toy() -> Toy:
    generator = random.Random(0)
    cues = [("goal", "sport"), ("price", "money"), ("goal price", "sport|money"), ("雨", "weather")] * 50
    rows = "".join(f"{' '.join(among_fillers(generator, cue))},{labels}\n" for cue, labels in cues)
    return Toy({"toy.csv": f"text,labels\n{rows}"}, "to give texts their topics", lambda dev: dev["micro_f1"] >= 0.9)


class MultilabelTask(Task):
    fields = (*TEXTS, Field("labels", "labels"))
    inputs = TEXT_INPUTS
    answer = AnswerForm(
        "labels",
        {"labels": ChosenLabels("chosen"), "scores": ByLabel("scores")},
        [View("text", "labels"), View("bars", "scores")],
    )
    toy = _toy()
    normalizes = True
    samples = SAMPLES
    advice = "multilabel-pretrained should do better, from a larger file."

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        return "multilabel", small_vocabulary(teacher)

    def student_options(self, teacher: Description) -> dict[str, Any]:
        return {"labels": teacher.labels}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        labels = [
            label for label, _ in Counter(name for example in examples for name in example["labels"]).most_common(1)
        ]
        return f"always answering '{''.join(labels)}'", [
            {"labels": labels, "scores": dict.fromkeys(labels, 1.0)}
        ] * len(examples)

    def doubt(self, example: Example, answer: Answer) -> float:
        """How sure the model is of the label that it would most like to add or remove."""
        scores, given = answer["scores"], example["labels"]
        return float(
            max([1 - scores.get(label, 0) for label in given] + [scores[label] for label in scores.keys() - given])
        )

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
                scores = answer["scores"]
                surest = max(
                    scores[label] if label in chosen else 1 - scores.get(label, 0) for label in wanted ^ chosen
                )
                sides = {"gold": ", ".join(sorted(wanted)), "predicted": ", ".join(sorted(chosen))}
                mistakes.append({"text": shown_text(example), **sides, "score": surest, "place": place_of(example)})
        by_label: list[dict[str, Any]] = [
            {
                "label": label,
                **precision_recall_f1(right[label], predicted[label], gold[label]),
                "examples": gold[label],
            }
            for label in sorted(gold | predicted)
        ]
        micro = precision_recall_f1(right.total(), predicted.total(), gold.total())
        metrics = {
            "micro_f1": micro.pop("f1"),
            "macro_f1": sum(row["f1"] for row in by_label) / len(by_label) if by_label else math.nan,
            **micro,
            "exact_match": 1 - len(mistakes) / len(examples),
        }
        result = Scores(metrics, {"by_label": by_label, "mistakes": most_confident(mistakes)})
        result.note_unknown(set(gold) - set(answers[0]["scores"]))
        return result
