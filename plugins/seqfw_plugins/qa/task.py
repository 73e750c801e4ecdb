"""The span of a passage that answers a question. Exact match and F1 are SQuAD's, with Chinese compared by character."""

import json
import random
import re
import string
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, Description, Excerpt, Item, Output, Scores, Task, Toy, View, split_words
from seqfw_plugins.parts.metrics import answer_row, surest_first, word_overlap
from seqfw_plugins.parts.texts import marked_text, shortened, try_a_checkpoint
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
    fields = (Field("question"), Field("context", caption="Passage"), Field("answers", "spans"))
    inputs = {"question": "question", "context": "context"}
    answer = AnswerForm(
        "span",
        {
            "text": Excerpt("context", "offsets"),
            "start": Item("offsets", 0),
            "end": Item("offsets", 1),
            "score": Output("score"),
        },
        [View("excerpt", "text", "context", "Answer")],
    )
    toy = _toy()
    normalizes = True
    samples = (
        {"question": "Where does Ann live?", "context": "Bob works in Oslo. Ann lives in Paris, near the river."},
        {"question": "小明住在哪里？", "context": "小红在上海工作。小明住在北京，离河不远。"},
    )

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "qa-pretrained")

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        answers = [(len(normalize(example["context"][:start])), normalize(text)) for start, text in example["answers"]]
        references = [normalize(text) for text in example.get("references", ())]
        return super().in_normal_form(example, normalize) | {"answers": answers, "references": references}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {**inputs, "answers": [(answer["start"], answer["text"])]}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        return "giving the whole passage", [
            {"text": example["context"], "start": 0, "end": len(example["context"]), "score": 0.0}
            for example in examples
        ]

    def uncertainty(self, answer: Answer) -> float:
        return float(1 - answer["score"])

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """Each answer counts against the nearest of its question's references."""
        overlap, rows, mistakes = 0.0, [], []
        for example, answer in zip(examples, answers, strict=True):
            references = example.get("references") or [text for _, text in example["answers"]]
            is_chinese = any(_IDEOGRAPH.search(text) for text in (example["question"], *references))
            predicted, *golds = (_words(text, is_chinese) for text in (answer["text"], *references))
            overlap += max(word_overlap(predicted, gold) for gold in golds)
            rows.append(_in_passage(example, references[0], answer))
            if predicted not in golds:
                mistakes.append(rows[-1])
        metrics = {"f1": overlap / len(examples), "exact_match": (len(rows) - len(mistakes)) / len(rows)}
        return Scores(metrics, {"answers": rows, "mistakes": surest_first(mistakes)})

    def group(self, example: Example) -> str:
        return str(example["context"])


def _words(text: str, is_chinese: bool) -> list[str]:
    """SQuAD strips ASCII punctuation alone."""
    bare = "".join(c for c in text.lower() if c not in string.punctuation)
    bare = re.sub(r"\b(a|an|the)\b", " ", bare)
    return split_words("".join(c for c in bare if unicodedata.category(c)[0] != "P")) if is_chinese else bare.split()


def _in_passage(example: Example, reference: str, answer: Answer) -> dict[str, Any]:
    gold = [(start, start + len(text)) for start, text in example["answers"][:1]]
    row = answer_row(example, "", shortened(reference), shortened(answer["text"]), score=answer["score"])
    passage = marked_text(example["context"], gold, [(answer["start"], answer["end"])])
    return {"question": shortened(example["question"])} | row | passage
