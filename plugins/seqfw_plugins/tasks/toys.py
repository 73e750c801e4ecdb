"""Toy data for each task, on which `seqfw plugins check` tries components."""

import json
import math
import random

from seqfw.tasks import Toy

_FILLERS = ["the", "film", "was", "and", "quite", "电", "影", "很"]


def _around(generator: random.Random, word: str, fillers: list[str] = _FILLERS) -> list[str]:
    words = generator.choices(fillers, k=generator.randint(1, 5))
    words.insert(generator.randint(0, len(words)), word)
    return words


def labels() -> Toy:
    generator = random.Random(0)
    cues = [("great", "pos"), ("awful", "neg"), ("好", "pos"), ("差", "neg")] * 50
    rows = "".join(f"{' '.join(_around(generator, cue))},{label}\n" for cue, label in cues)
    return Toy({"toy.csv": f"text,label\n{rows}"}, "to label texts by one word", lambda dev: dev["accuracy"] >= 0.9)


def label_lists() -> Toy:
    generator = random.Random(0)
    cues = [("goal", "sport"), ("price", "money"), ("goal price", "sport|money"), ("雨", "weather")] * 50
    rows = "".join(f"{' '.join(_around(generator, cue))},{labels}\n" for cue, labels in cues)
    return Toy({"toy.csv": f"text,labels\n{rows}"}, "to give texts their topics", lambda dev: dev["micro_f1"] >= 0.9)


def values() -> Toy:
    generator = random.Random(0)
    cues = [("great", 5), ("awful", 1), ("fair", 3), ("好", 4)] * 50
    rows = "".join(f"{' '.join(_around(generator, cue))},{value}\n" for cue, value in cues)
    return Toy({"toy.csv": f"text,value\n{rows}"}, "to rate texts by one word", lambda dev: dev["pearson"] >= 0.9)


def entities() -> Toy:
    generator = random.Random(0)
    outside = [f"{word} O" for word in _FILLERS]
    names = ["Ann B-PER\nLee I-PER", "Bob B-PER", "Paris B-LOC", "加 B-LOC\n州 I-LOC"] * 50
    lines = "".join("\n".join(_around(generator, name, outside)) + "\n\n" for name in names)
    return Toy({"toy.conll": lines}, "to find four names", lambda dev: dev["f1"] >= 0.9)


def pairs() -> Toy:
    generator = random.Random(0)
    sources = [" ".join(generator.choices("abcd", k=3)) for _ in range(500)]
    rows = "".join(f"{source},{source.upper()}\n" for source in sources)
    return Toy({"toy.csv": f"source,target\n{rows}"}, "to write letters as capitals", lambda dev: dev["chrf"] >= 60)


def paraphrases() -> Toy:
    generator = random.Random(0)
    synonyms = [("great", "好"), ("awful", "差"), ("Paris", "巴"), ("Bob", "鲍")] * 60
    rows = "".join(f"{' '.join(_around(generator, word))},{synonym}\n" for word, synonym in synonyms)
    return Toy({"toy.csv": f"text,text_pair\n{rows}"}, "to match four words", lambda dev: dev["mrr"] >= 0.9)


def text() -> Toy:
    generator = random.Random(0)
    lines = "".join(generator.choices(["one two three four.\n", "red green blue.\n"], k=400))
    return Toy({"toy.txt": lines}, "to continue two sentences", lambda dev: dev["perplexity"] < 2)


def questions() -> Toy:
    generator = random.Random(0)
    rows = [
        {"question": "Who was in the film?", "context": " ".join(_around(generator, name)), "answers": [name]}
        for name in ["Ann Lee", "Bob"] * 100
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    return Toy({"toy.jsonl": lines}, "to find a name", lambda dev: dev["f1"] >= 0.9)


def series() -> Toy:
    generator = random.Random(0)
    rows = "".join(f"{math.sin(step / 2) + generator.gauss(0, 0.02):.3f}\n" for step in range(200))
    return Toy({"toy.csv": f"wave\n{rows}"}, "to continue a wave", lambda dev: dev["mae"] < 0.15)
