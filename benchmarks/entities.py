"""Entities and intents from a few examples."""

import argparse
import random
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

import measure
import seqfw
from corpora import TAGGING, examples

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"


def write_examples(path: Path, rows: list[dict[str, Any]]) -> Path:
    keys = ("text", "label", "spans")
    return measure.write_jsonl(path, ({key: row[key] for key in keys if key in row} for row in rows))


def few_requests(given: argparse.Namespace, each: int, seed: int) -> tuple[Path, Path]:
    """Files of the first `each` of every intent of SNIPS after a shuffle, and of the other requests' texts."""
    rows = examples(given.data / "snips" / "train", ("text", "label", "spans"))
    random.Random(seed).shuffle(rows)
    counts, few, others = Counter(), [], []
    for row in rows:
        counts[row["label"]] += 1
        (few if counts[row["label"]] <= each else others).append(row)
    unlabelled = given.work / f"snips{each}-{seed}-unlabelled.txt"
    unlabelled.write_text("".join(row["text"] + "\n" for row in others), "utf-8")
    return write_examples(given.work / f"snips{each}-{seed}.jsonl", few), unlabelled


def scored(given: argparse.Namespace, name: str, recipe: str, train: Path, test: Path, seed: int, *words: str) -> dict:
    """Trains, exports, and scores the file."""
    words = "--train", train, f"--set=train.seed={seed}", *words
    file, cost = measure.trained(given, f"{recipe}-{name}-{seed}", recipe, *words)
    return seqfw.evaluate(file, test) | {"cost": cost, "file": file}


def mean_row(results: list[dict[str, Any]]) -> dict[str, Any]:
    names = {"f1": "F1", "accuracy": "Intents", "exact": "Wholly right"}
    row = {title: f"{100 * mean(one[key] for one in results):.1f}" for key, title in names.items() if key in results[0]}
    return row | {"Build and train": results[0]["cost"], "File": measure.size(results[0]["file"])}


def crossner(given: argparse.Namespace, domain: str) -> None:
    train, test = (given.data / "crossner" / domain / f"{part}.txt" for part in ("train", "test"))
    results = [scored(given, domain, "tag-few", train, test, seed) for seed in range(given.seeds)]
    measure.print_table("`tag-few`", [{"": f"CrossNER {domain}", **mean_row(results)}])


def ai(given: argparse.Namespace) -> None:
    crossner(given, "ai")


def music(given: argparse.Namespace) -> None:
    crossner(given, "music")


def snips(given: argparse.Namespace, each: int) -> None:
    results = [
        scored(given, f"snips{each}", "intent-few", few_requests(given, each, seed)[0], given.data / "snips/test", seed)
        for seed in range(given.seeds)
    ]
    measure.print_table("`intent-few`", [{"": f"SNIPS, {each} of each intent", **mean_row(results)}])


def snips20(given: argparse.Namespace) -> None:
    snips(given, 20)


def snips50(given: argparse.Namespace) -> None:
    snips(given, 50)


def resume(given: argparse.Namespace) -> None:
    train, _, test = (given.data / file for file in TAGGING["Resume"])
    sentences, rows = examples(train, ("text", "spans")), []
    for recipe, words in {"tag": [], "tag-few": [f"--set=representation.model={MULTILINGUAL}"]}.items():
        results = []
        for seed in range(given.seeds):
            few = write_examples(given.work / f"resume-{seed}.jsonl", random.Random(seed).sample(sentences, 100))
            results.append(scored(given, "resume", recipe, few, test, seed, *words))
        rows.append({"": f"`{recipe}`", **mean_row(results)})
    measure.print_table("Resume, from 100 sentences", rows)


if __name__ == "__main__":
    measure.main(__doc__, [ai, music, snips20, snips50, resume])
