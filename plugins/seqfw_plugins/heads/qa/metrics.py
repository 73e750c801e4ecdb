"""Exact match and F1 as SQuAD defines them, with Chinese compared by character."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

from seqfw.data import Example
from seqfw.interfaces import Answer, Scores
from seqfw.scores import most_confident, split_words


def score_answers(examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    """Each answer counts against the nearest of its question's references."""
    exact, overlap, mistakes = 0, 0.0, []
    for example, answer in zip(examples, answers, strict=True):
        references = example.get("references") or [text for _, text in example["answers"]]
        given, golds = _words(answer["text"]), list(map(_words, references))
        exact += given in golds
        overlap += max(_f1(given, gold) for gold in golds)
        if given not in golds:
            shown = {"text": example["question"], "gold": references[0], "predicted": answer["text"]}
            mistakes.append({key: text[:300] for key, text in shown.items()} | {"score": answer["score"]})
    metrics = {"f1": overlap / len(examples), "exact_match": exact / len(examples)}
    return Scores(metrics, {"mistakes": most_confident(mistakes)})


def _words(text: str) -> list[str]:
    bare = "".join(c for c in text.lower() if c not in string.punctuation and unicodedata.category(c)[0] != "P")
    return split_words(re.sub(r"\b(a|an|the)\b", " ", bare))


def _f1(given: list[str], gold: list[str]) -> float:
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if given or gold else 1.0
