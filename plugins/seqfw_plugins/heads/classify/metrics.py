"""Accuracy, scores by label, and confusions."""

from collections import Counter
from collections.abc import Sequence

from seqfw.data import Example
from seqfw.interfaces import Scores
from seqfw.runtime.predictor import Answer
from seqfw.scores import precision_recall_f1

MISTAKES = 20


def score_labels(examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    gold = Counter(example["label"] for example in examples)
    predicted = Counter(answer["label"] for answer in answers)
    pairs = Counter((e["label"], a["label"]) for e, a in zip(examples, answers, strict=True))
    by_label = [
        {
            "label": label,
            **precision_recall_f1(pairs[label, label], predicted[label], gold[label]),
            "examples": gold[label],
        }
        for label in sorted(gold | predicted)
    ]
    mistakes = [
        {
            "text": example["text"][:300],
            "gold": example["label"],
            "predicted": answer["label"],
            "score": answer["score"],
        }
        for example, answer in zip(examples, answers, strict=True)
        if example["label"] != answer["label"]
    ]
    metrics = {
        "accuracy": 1 - len(mistakes) / len(examples),
        "macro_f1": sum(row["f1"] for row in by_label) / len(by_label),
    }
    tables = {
        "by_label": by_label,
        "confusions": [{"gold": a, "predicted": b, "count": count} for (a, b), count in pairs.most_common() if a != b],
        "mistakes": sorted(mistakes, key=lambda row: -row["score"])[:MISTAKES],
    }
    unknown = sorted(set(gold) - set(answers[0]["scores"]))
    warnings = [f"Labels that the training data lacks count as wrong: {', '.join(unknown[:10])}."] if unknown else []
    return Scores(metrics, tables, warnings=warnings)
