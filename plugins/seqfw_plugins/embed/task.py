"""A vector for a text, such that texts of like meaning have a high cosine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqfw import SeqfwError
from seqfw.data import Array, Example, Field
from seqfw.tasks import Answer, AnswerForm, Description, Output, Predictor, Scores, Task, Toy, View
from seqfw_plugins.parts.correlation import pearson, ranks, spearman
from seqfw_plugins.parts.metrics import answer_row, number_tables
from seqfw_plugins.parts.students import checkpoint_overrides
from seqfw_plugins.parts.texts import SAMPLES, shortened
from seqfw_plugins.parts.toys import cue_table

_COMPARED = 1000
_CUES = [("great", "好"), ("awful", "差"), ("Paris", "巴"), ("Bob", "鲍")] * 60


class EmbedTask(Task):
    """An example is a pair, with or without a `value` for its similarity; or a `text` and a teacher's `vector`."""

    fields = (Field("text"), Field("text_pair"), Field("value", "number", optional=True))
    answer = AnswerForm("vector", {"vector": Output("vector")}, [View("numbers", "vector")])
    toy = Toy(cue_table("text,text_pair", _CUES), "to match four words", lambda dev: dev["mrr"] >= 0.9)
    normalizes = True
    samples = SAMPLES
    mixes_with_answers = False

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {"text": inputs["text"], "vector": answer["vector"]}

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        """It starts from the pieces of the teacher's checkpoint, if there is one."""
        if overrides := checkpoint_overrides(teacher, "embed-static", "representation"):
            return "embed-static", overrides
        return "embed-subwords", {}

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        texts = list(dict.fromkeys(text for example in examples for text in texts_of(example)))
        answers = model.predict(texts)
        vectors = dict(zip(texts, _unit([answer["vector"] for answer in answers]), strict=True))
        firsts = np.array([vectors[example["text"]] for example in examples])
        if "vector" in examples[0]:
            theirs = _unit([example["vector"] for example in examples])
            agreement = {"correlation": (_profiles(firsts) * _profiles(theirs)).sum(1)}
            if model.description.spec["head"].get("teacher_space", True):
                agreement = {"cosine": (firsts * theirs).sum(1), **agreement}
            name, values = next(iter(agreement.items()))
            furthest = [
                {"text": shortened(examples[row]["text"]), f"{name} with the teacher's": float(values[row])}
                for row in values.argsort()
            ]
            scores = Scores({key: float(each.mean()) for key, each in agreement.items()}, {"mistakes": furthest})
        elif has_values(examples):
            seconds = np.array([vectors[example["text_pair"]] for example in examples])
            cosines, values = (firsts * seconds).sum(1), np.array([example["value"] for example in examples])
            tables = number_tables(examples, values, cosines, abs(ranks(values) - ranks(cosines)))
            scores = Scores({"spearman": spearman(values, cosines), "pearson": pearson(values, cosines)}, tables)
        else:
            scores = _score_ranks(examples, vectors)
        if cut := sum("truncated" in answer for answer in answers):
            scores.warnings.append(f"{cut:,} of {len(texts):,} texts are longer than the model reads, and were cut.")
        return scores


def texts_of(example: Example) -> list[str]:
    return [example[name] for name in ("text", "text_pair") if name in example]


def has_values(examples: Sequence[Example]) -> bool:
    valued = sum("value" in example for example in examples)
    if 0 < valued < len(examples):
        raise SeqfwError(f"{valued:,} of {len(examples):,} pairs have a value. Give one to all of them, or to none.")
    return bool(valued)


def _profiles(vectors: Array) -> Array:
    """Each one's cosines with the others, centred and of length 1: the dot product of two is their correlation."""
    cosines = vectors @ vectors[:_COMPARED].T
    is_other = ~np.eye(*cosines.shape, dtype=np.bool_)
    means = (cosines * is_other).sum(1, keepdims=True) / is_other.sum(1, keepdims=True).clip(min=1)
    return _unit((cosines - means) * is_other)


def _unit(vectors: Sequence[Sequence[float]] | Array) -> Array:
    array = np.array(vectors, np.float32)
    unit: Array = array / np.linalg.norm(array, axis=1, keepdims=True).clip(min=1e-12)
    return unit


def _score_ranks(examples: Sequence[Example], vectors: Mapping[str, Array]) -> Scores:
    """Each text ranks every `text_pair` of the data. Its best partner counts, and a tie counts against it."""
    candidates = list(dict.fromkeys(example["text_pair"] for example in examples))
    numbers = {text: number for number, text in enumerate(candidates)}
    matrix = np.array([vectors[text] for text in candidates])
    first_example = {example["text"]: example for example in reversed(examples)}
    partners = defaultdict(list)
    for example in examples:
        partners[example["text"]].append(numbers[example["text_pair"]])
    places, mistakes = [], []
    for text, right in partners.items():
        cosines = matrix @ vectors[text]
        best = cosines[right].max()
        cosines[right] = -np.inf
        places.append(1 + int((cosines >= best).sum()))
        if places[-1] > 1:
            shown = map(shortened, (text, candidates[right[0]], candidates[cosines.argmax()]))
            mistakes.append(answer_row(first_example[text], *shown, rank=places[-1]))
    metrics = {"mrr": float(np.mean(1 / np.array(places))), "accuracy": places.count(1) / len(places)}
    parts = {text: 1 / place for text, place in zip(partners, places, strict=True)}
    return Scores(metrics, {"mistakes": sorted(mistakes, key=lambda row: -row["rank"])}, parts=parts)
