"""Labelled spans of a text: entities, or words with their parts of speech."""

import dataclasses
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from seqfw import SeqfwError
from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, Description, Input, MergedSpans, Predictor, Scores, Spans, Task, Toy, View
from seqfw_plugins.formats.marks import mark
from seqfw_plugins.parts.metrics import confusion_tables, label_mistake, precision_recall_f1
from seqfw_plugins.parts.texts import marked_text, try_a_checkpoint
from seqfw_plugins.parts.toys import FILLERS, among_fillers
from seqfw_plugins.tag.mistakes import NOTHING, entity_mistakes, mistake_tables
from seqfw_plugins.tag.students import TagStudents

_CAPITALISED = re.compile(r"[A-Z]\w+(?: [A-Z]\w+)*")


def _toy() -> Toy:
    generator = random.Random(0)
    outside = [f"{word} O" for word in FILLERS]
    names = ["Ann B-PER\nLee I-PER", "Bob B-PER", "Paris B-LOC", "加 B-LOC\n州 I-LOC"] * 50
    lines = "".join("\n".join(among_fillers(generator, name, outside)) + "\n\n" for name in names)
    return Toy({"toy.conll": lines}, "to find four names", lambda dev: dev["f1"] >= 0.9)


class TagTask(TagStudents, Task):
    fields: tuple[Field, ...] = (Field("text"), Field("spans", "spans"))
    answer = AnswerForm(
        "tags",
        {
            "tokens": Spans("text", "offsets", "length", {"tag": "tags", "score": "confidence"}),
            "entities": Spans(
                "text", "entity_offsets", "entity_count", {"label": "entity_types", "score": "entity_scores"}
            ),
        },
        [View("entities", "entities", "text")],
    )
    toy = _toy()
    normalizes = True
    samples = ({"text": "Ann Lee flew from Paris to Oslo for Nokia."}, {"text": "乔布斯在加州创办了苹果公司。"})

    def advice_for(self, model: Description, examples: int) -> str:
        is_few = examples < 1000 and has_entities(model.labels)
        return try_a_checkpoint(model, "tag-few" if is_few else "tag-pretrained")

    def answer_form(self, inputs: Sequence[Input], labels: Sequence[str]) -> AnswerForm:
        if has_entities(labels):
            return self.answer
        keys = self.answer.keys | {"entities": MergedSpans("text", "tokens", begin="B-", inside="I-")}  # always empty
        return dataclasses.replace(
            self.answer, keys=keys, views=[View("tokens", "tokens", "text", "Words and their tags")]
        )

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        text = example["text"]
        if (normal := normalize(text)) == text:
            return example
        spans = [
            (len(normalize(text[:start])), len(normalize(text[:end])), label) for start, end, label in example["spans"]
        ]
        return example | {"text": normal, "spans": spans}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        if all(token["tag"] == "O" or token["tag"].startswith(("B-", "I-")) for token in answer["tokens"]):
            spans = [(entity["start"], entity["end"], entity["label"]) for entity in answer["entities"]]
            return {"text": inputs["text"], "spans": spans, "tagging": "entities"}
        spans = [(token["start"], token["end"], token["tag"]) for token in answer["tokens"]]
        return {"text": inputs["text"], "spans": spans, "tagging": "words"}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        counts = Counter(label for example in examples for *_, label in example["spans"])
        label = max(counts, key=counts.__getitem__, default="")

        def found(spans: Iterable[Sequence[Any]]) -> list[Answer]:
            return [{"start": start, "end": end, "tag": label, "label": label, "score": 1} for start, end, *_ in spans]

        if are_words(examples):
            return f"tagging every word as '{label}'", [{"tokens": found(example["spans"])} for example in examples]
        runs = ([run.span() for run in _CAPITALISED.finditer(example["text"])] for example in examples)
        return f"taking capitalised words for '{label}'", [{"entities": found(some), "tokens": []} for some in runs]

    def marked(self, example: Example) -> dict[str, str] | None:
        """Marks are read as entities, so parts of speech have none."""
        return None if are_words([example]) else {"text": mark(example["text"], example["spans"])}

    def doubt(self, example: Example, answer: Answer) -> float:
        """The score of the surest span that the example lacks, or of the surest O inside one that it has."""
        spans = {tuple(span) for span in example["spans"]}
        found = answer["tokens"] if are_words([example]) else answer["entities"]
        extra = [
            span["score"]
            for span in found
            if (span["start"], span["end"], span.get("label", span.get("tag"))) not in spans
        ]
        outside = [token for token in answer["tokens"] if token["tag"] == "O"]
        missed = [token["score"] for token in outside if any(start <= token["start"] < end for start, end, _ in spans)]
        return float(max(extra + missed, default=0))

    def uncertainty(self, answer: Answer) -> float:
        return float(max((1 - token["score"] for token in answer["tokens"]), default=0))

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        return score_words(examples, answers) if are_words(examples) else score_entities(examples, answers)

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        finds_entities = has_entities(model.description.labels)
        if any(example["spans"] for example in examples) and finds_entities == are_words(examples):
            has, offered = ("entities", "a tag on every word") if finds_entities else ("parts of speech", "entities")
            raise SeqfwError(f"The model finds {has}, but the data to score it on has {offered}.")
        scores = super().evaluate(model, examples)
        known = {label.removeprefix("B-") for label in model.description.labels}
        scores.note_unknown({label for example in examples for *_, label in example["spans"]} - known)
        return scores


def are_words(examples: Iterable[Example]) -> bool:
    return any(example.get("tagging") == "words" for example in examples)


def has_entities(labels: Sequence[str]) -> bool:
    return any(label.startswith("B-") for label in labels)


def score_entities(examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    """An entity is right if its start, end and label all are."""
    pairs: Counter[tuple[str, str]] = Counter()
    mistakes: list[dict[str, Any]] = []
    for example, answer in zip(examples, answers, strict=True):
        gold = {(start, end): label for start, end, label in example["spans"]}
        for found in answer["entities"]:
            pairs[gold.pop((found["start"], found["end"]), NOTHING), found["label"]] += 1
        pairs.update((label, NOTHING) for label in gold.values())
        mistakes += entity_mistakes(example, answer)
    right = sum(count for (a, b), count in pairs.items() if a == b)
    predicted = sum(count for (_, label), count in pairs.items() if label != NOTHING)
    gold_count = sum(count for (label, _), count in pairs.items() if label != NOTHING)
    metrics = precision_recall_f1(right, predicted, gold_count)
    tables = confusion_tables(pairs, [], NOTHING) | mistake_tables(mistakes)
    return Scores({"f1": metrics.pop("f1"), **metrics}, tables)


def score_words(examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    """Accuracy gives each of the file's tokens the tag of the word that covers most of it. The F1 scores
    count words whose bounds are right, and those whose tag is right as well."""
    pairs: Counter[tuple[str, str]] = Counter()
    mistakes = []
    bounded = tagged = predicted = 0
    for example, answer in zip(examples, answers, strict=True):
        words, first = answer["tokens"], 0
        predicted += len(words)
        for start, end, label in example["spans"]:
            while first < len(words) and words[first]["end"] <= start:
                first += 1
            touching = [word for word in words[first : first + end - start] if word["start"] < end]
            if not touching:
                pairs[label, NOTHING] += 1
                continue
            word = max(touching, key=lambda word: min(word["end"], end) - max(word["start"], start))
            pairs[label, word["tag"]] += 1
            exact = (word["start"], word["end"]) == (start, end)
            bounded, tagged = bounded + exact, tagged + (exact and label == word["tag"])
            if label != word["tag"]:
                shown = marked_text(example["text"], [(start, end)], [(word["start"], word["end"])])
                mistakes.append(label_mistake(example, "", label, word["tag"], score=word["score"]) | shown)
    total = pairs.total()
    metrics = {
        "accuracy": sum(count for (a, b), count in pairs.items() if a == b) / total if total else math.nan,
        "tagged_word_f1": precision_recall_f1(tagged, predicted, total)["f1"],
        "word_f1": precision_recall_f1(bounded, predicted, total)["f1"],
    }
    return Scores(metrics, confusion_tables(pairs, mistakes, NOTHING))
