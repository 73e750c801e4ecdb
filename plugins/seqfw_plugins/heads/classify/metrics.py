"""Accuracy, scores by label, and confusions."""

from collections import Counter
from collections.abc import Sequence

from seqfw.data import Example
from seqfw.interfaces import Scores
from seqfw.runtime.predictor import Answer
from seqfw.scores import confusion_tables


def score_labels(examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    pairs = list(zip(examples, answers, strict=True))
    mistakes = [
        {"text": gold["text"][:300], "gold": gold["label"], "predicted": answer["label"], "score": answer["score"]}
        for gold, answer in pairs
        if gold["label"] != answer["label"]
    ]
    tables = confusion_tables(Counter((gold["label"], answer["label"]) for gold, answer in pairs), mistakes)
    macro_f1 = sum(row["f1"] for row in tables["by_label"]) / len(tables["by_label"])
    scores = Scores({"accuracy": 1 - len(mistakes) / len(pairs), "macro_f1": macro_f1}, tables)
    scores.note_unknown({example["label"] for example in examples} - set(answers[0]["scores"]))
    return scores
