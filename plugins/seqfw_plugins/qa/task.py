"""The span of a passage that answers a question. Exact match and F1 are SQuAD's, with Chinese compared by character."""

import json
import random
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, Excerpt, Item, Output, Scores, Task, Toy, View, split_words
from seqfw_plugins.parts.metrics import mistake, most_confident
from seqfw_plugins.parts.toys import among_fillers

_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def _toy() -> Toy:
    generator = random.Random(0)
    rows = [
        {"question": "Who was in the film?", "context": " ".join(among_fillers(generator, name)), "answers": [name]}
        for name in ["Ann Lee", "Bob"] * 100
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    return Toy({"toy.jsonl": lines}, "to find a name", lambda dev: dev["f1"] >= 0.9)


class QaTask(Task):
    fields = (Field("question"), Field("context"), Field("answers", "spans"))
    inputs = {"question": "question", "context": "context"}
    answer = AnswerForm(
        "span",
        {
            "text": Excerpt("context", "offsets"),
            "start": Item("offsets", 0),
            "end": Item("offsets", 1),
            "score": Output("score"),
        },
        [View("excerpt", "text", "context")],
    )
    toy = _toy()
    normalizes = True
    samples = (
        {"question": "Where does Ann live?", "context": "Bob works in Oslo. Ann lives in Paris, near the river."},
        {"question": "小明住在哪里？", "context": "小红在上海工作。小明住在北京，离河不远。"},
    )
    advice = "qa-pretrained should do far better than a model that starts from nothing."

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        answers = [(len(normalize(example["context"][:start])), normalize(text)) for start, text in example["answers"]]
        references = [normalize(text) for text in example.get("references", ())]
        return super().in_normal_form(example, normalize) | {"answers": answers, "references": references}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {**inputs, "answers": [(answer["start"], answer["text"])]}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        return "giving the whole passage", [{"text": example["context"], "score": 0.0} for example in examples]

    def uncertainty(self, answer: Answer) -> float:
        return float(1 - answer["score"])

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """Each answer counts against the nearest of its question's references."""
        exact, overlap, mistakes = 0, 0.0, []
        for example, answer in zip(examples, answers, strict=True):
            references = example.get("references") or [text for _, text in example["answers"]]
            is_chinese = any(_IDEOGRAPH.search(text) for text in (example["question"], *references))
            predicted, *golds = (_words(text, is_chinese) for text in (answer["text"], *references))
            exact += predicted in golds
            overlap += max(_f1(predicted, gold) for gold in golds)
            if predicted not in golds:
                shown = (text[:300] for text in (example["question"], references[0], answer["text"]))
                mistakes.append(mistake(example, *shown, score=answer["score"]))
        metrics = {"f1": overlap / len(examples), "exact_match": exact / len(examples)}
        return Scores(metrics, {"mistakes": most_confident(mistakes)})

    def group(self, example: Example) -> str:
        return str(example["context"])


def _words(text: str, is_chinese: bool) -> list[str]:
    """SQuAD strips ASCII punctuation alone."""
    bare = "".join(c for c in text.lower() if c not in string.punctuation)
    bare = re.sub(r"\b(a|an|the)\b", " ", bare)
    return split_words("".join(c for c in bare if unicodedata.category(c)[0] != "P")) if is_chinese else bare.split()


def _f1(predicted: list[str], gold: list[str]) -> float:
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold)) if predicted or gold else 1.0
