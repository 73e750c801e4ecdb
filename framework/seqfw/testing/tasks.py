"""A toy task for each kind of data, and the small model that hosts a component while it is checked."""

import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.interfaces import Head, SpanDecoder, StepDecoder, TagDecoder
from seqfw.registry import Entry

_RECURRENT = {"type": "recurrent", "hidden": 24, "bidirectional": True}
_EMBEDDING = {"type": "embedding", "dim": 24}
_DECODER = {"type": "recurrent", "dim": 24, "hidden": 32, "dropout": 0.0}
_TRAIN = {"epochs": 5, "learning_rate": 0.01, "precision": "fp32", "patience": "none"}
_FILLERS = ["the", "film", "was", "and", "quite", "电", "影", "很"]


@dataclass(frozen=True)
class Task:
    description: str
    files: dict[str, str]
    is_learnt: Callable[[dict[str, float]], bool] | None = None
    """Judges the dev metrics. With none, the loss must fall."""


def host(entry: Entry) -> tuple[dict[str, Any], str]:
    """A spec, and the place in it for the component."""
    text = {"representation": _EMBEDDING, "train": _TRAIN}
    classify = text | {"head": "classify"}
    lm = {"tokenizer": "words", "head": {"type": "lm", "decoder": _DECODER, "steps": 10, "max_length": 8}}
    translate = text | {"encoder": _RECURRENT, "head": {"type": "translate", "decoder": _DECODER}}
    rate = 0.003 if descends(entry.load()) else 0.05
    hosts: dict[Any, tuple[dict[str, Any], str]] = {
        "tokenizer": (classify | {"encoder": {"type": "cnn", "filters": 16}}, "tokenizer"),
        "representation": (classify, "representation"),
        "encoder": (classify | {"train": _TRAIN | {"learning_rate": 0.003}}, "encoder"),
        "cell": (classify | {"encoder": _RECURRENT}, "encoder.cell"),
        "attention": (translate, "head.decoder.attention"),
        "search": (lm | {"train": _TRAIN}, "head.search"),
        "objective": ({"head": {"type": "vectors", "dim": 16}, "train": {"learning_rate": 0.05}}, "head.objective"),
        "head": ({"train": _TRAIN | {"optimizer": "muon", "learning_rate": rate}}, "head"),
        TagDecoder: (text | {"encoder": _RECURRENT, "head": "tag"}, "head.decoder"),
        SpanDecoder: (text | {"encoder": _RECURRENT, "head": "qa"}, "head.decoder"),
        StepDecoder: (lm | {"train": _TRAIN | {"learning_rate": 0.003}}, "head.decoder"),
    }
    for key in (entry.kind, *getattr(entry.load(), "__mro__", ())):
        if key in hosts:
            return hosts[key]
    raise SeqfwError(f"There are no checks for the {entry.kind} '{entry.name}'. Check the head that uses it.")


def descends(head: Any) -> bool:
    """Whether it is a head with a loss. Others fit themselves."""
    return issubclass(head, Head) and (head.loss, head.training_step) != (Head.loss, Head.training_step)


def task_of(head: type[Head]) -> Task:
    if head.toy_files:
        return Task("its `toy_files`", head.toy_files)
    if make := _TASKS.get(head.fields):
        task = make(random.Random(0))
        return task if head.answer in ("label", "tags", "pieces", "span", "series") else Task("toy data", task.files)
    raise SeqfwError(f"The fields {head.fields} are new, so the checks need data. Set the head's `toy_files`.")


def _around(generator: random.Random, word: str, fillers: list[str] = _FILLERS) -> list[str]:
    words = generator.choices(fillers, k=generator.randint(1, 5))
    words.insert(generator.randint(0, len(words)), word)
    return words


def _labels(generator: random.Random) -> Task:
    cues = [("great", "pos"), ("awful", "neg"), ("好", "pos"), ("差", "neg")] * 50
    rows = "".join(f"{' '.join(_around(generator, cue))},{label}\n" for cue, label in cues)
    return Task("to label texts by one word", {"toy.csv": f"text,label\n{rows}"}, lambda dev: dev["accuracy"] >= 0.9)


def _entities(generator: random.Random) -> Task:
    outside = [f"{word} O" for word in _FILLERS]
    names = ["Ann B-PER\nLee I-PER", "Bob B-PER", "Paris B-LOC", "加 B-LOC\n州 I-LOC"] * 50
    lines = "".join("\n".join(_around(generator, name, outside)) + "\n\n" for name in names)
    return Task("to find four names", {"toy.conll": lines}, lambda dev: dev["f1"] >= 0.9)


def _pairs(generator: random.Random) -> Task:
    sources = [" ".join(generator.choices("abcd", k=3)) for _ in range(500)]
    rows = "".join(f"{source},{source.upper()}\n" for source in sources)
    return Task("to write letters as capitals", {"toy.csv": f"source,target\n{rows}"}, lambda dev: dev["chrf"] >= 60)


def _text(generator: random.Random) -> Task:
    lines = "".join(generator.choices(["one two three four.\n", "red green blue.\n"], k=400))
    return Task("to continue two sentences", {"toy.txt": lines}, lambda dev: dev["perplexity"] < 2)


def _questions(generator: random.Random) -> Task:
    rows = [
        {"question": "Who was in the film?", "context": " ".join(_around(generator, name)), "answers": [name]}
        for name in ["Ann Lee", "Bob"] * 100
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    return Task("to find a name", {"toy.jsonl": lines}, lambda dev: dev["f1"] >= 0.9)


def _series(generator: random.Random) -> Task:
    rows = "".join(f"{math.sin(step / 2) + generator.gauss(0, 0.02):.3f}\n" for step in range(200))
    return Task("to continue a wave", {"toy.csv": f"wave\n{rows}"}, lambda dev: dev["mae"] < 0.15)


_TASKS: dict[tuple[str, ...], Callable[[random.Random], Task]] = {
    ("text", "label"): _labels,
    ("text", "spans"): _entities,
    ("source", "target"): _pairs,
    ("text",): _text,
    ("question", "context", "answers"): _questions,
    ("series",): _series,
}
