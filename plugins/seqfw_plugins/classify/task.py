"""One label for a text, or for a pair of texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqfw.data import Example, Field
from seqfw.tasks import (
    Answer,
    AnswerForm,
    ByLabel,
    Description,
    Output,
    Predictor,
    ScoreOfLabel,
    Scores,
    Task,
    Toy,
    View,
)
from seqfw_plugins.classify.confidence import calibration, share_answered
from seqfw_plugins.parts.metrics import confusion_tables, label_mistake
from seqfw_plugins.parts.texts import SAMPLES, TEXT_INPUTS, TEXTS, shown_text, small_vocabulary, try_a_checkpoint
from seqfw_plugins.parts.toys import cue_table

_CUES = [("great", "pos"), ("awful", "neg"), ("好", "pos"), ("差", "neg")] * 50
_KEPT_SCORES = 30


class ClassifyTask(Task):
    fields = (*TEXTS, Field("label", "label"))
    inputs = TEXT_INPUTS
    answer = AnswerForm(
        "label",
        {"label": Output("label"), "score": ScoreOfLabel("scores", "label"), "scores": ByLabel("scores")},
        [
            View("text", "label"),
            View("probability", "score"),
            View("bars", "scores", caption="Probability of each label"),
        ],
    )
    toy = Toy(cue_table("text,label", _CUES), "to label texts by one word", lambda dev: dev["accuracy"] >= 0.9)
    normalizes = True
    learns_from_variations = True
    samples = SAMPLES

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        pairs = list(zip(examples, answers, strict=True))
        mistakes = [
            label_mistake(gold, shown_text(gold), gold["label"], answer["label"], score=answer["score"])
            for gold, answer in pairs
            if gold["label"] != answer["label"]
        ]
        tables = confusion_tables(Counter((gold["label"], answer["label"]) for gold, answer in pairs), mistakes)
        confidence = np.array([answer["score"] for answer in answers])
        right = np.array([gold["label"] == answer["label"] for gold, answer in pairs])
        tables["calibration"], error = calibration(confidence, right)
        tables["share_answered"] = share_answered(confidence, right)
        macro_f1 = sum(row["f1"] for row in tables["by_label"]) / len(tables["by_label"])
        metrics = {"accuracy": 1 - len(mistakes) / len(pairs), "macro_f1": macro_f1, "calibration_error": error}
        scores = Scores(metrics, tables)
        scores.note_unknown({example["label"] for example in examples} - set(answers[0]["scores"]))
        return scores

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        scores = super().evaluate(model, examples)
        other = model.description.spec["head"].get("other", "none")
        by_label = {row["label"]: row for row in scores.tables["by_label"] if row["examples"]}
        if other in model.description.labels:
            if stray := by_label.pop(other, None):
                scores.metrics["other_recall"] = stray["recall"]
            if total := sum(row["examples"] for row in by_label.values()):
                right = sum(row["recall"] * row["examples"] for row in by_label.values())
                scores.metrics["in_scope_accuracy"] = right / total
        return scores

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        [(label, _)] = Counter(example["label"] for example in examples).most_common(1)
        return f"always answering '{label}'", [{"label": label, "score": 1.0, "scores": {}}] * len(examples)

    def advice_for(self, model: Description, examples: int) -> str:
        is_few = examples < 50 * len(model.labels) and len(model.inputs) == 1
        return try_a_checkpoint(model, "classify-few" if is_few else "classify-pretrained")

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        likeliest = sorted(answer["scores"].items(), key=lambda item: -item[1])[:_KEPT_SCORES]
        return {**inputs, "label": answer["label"], "scores": dict(likeliest)}

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        """A network can take over the words that a public checkpoint knows. Without one, n-grams learn more."""
        if teacher.sources and len(teacher.inputs) == 1:
            return "classify-small", {"representation.checkpoint": next(iter(teacher.sources))}
        return "classify", small_vocabulary(teacher) | {"head.naive_bayes": [0.0, 1.0], "head.cost_decay_after": 2000}

    def student_options(self, teacher: Description) -> dict[str, Any]:
        options: dict[str, Any] = {"labels": teacher.labels}
        if (other := teacher.spec["head"].get("other")) in teacher.labels and other != "none":
            options |= {"other": other, "other_share": 0.02}  # it also copies the teacher's doubts
        return options

    def doubt(self, example: Example, answer: Answer) -> float:
        """By how much another label is likelier."""
        others = [score for label, score in answer["scores"].items() if label != example["label"]]
        return float(max(others) - answer["scores"].get(example["label"], 0))

    def uncertainty(self, answer: Answer) -> float:
        second, first = sorted(answer["scores"].values())[-2:]
        return float(1 - first + second)
