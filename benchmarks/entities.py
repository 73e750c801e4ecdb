"""Entities and intents from a few examples."""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

import measure
import seqfw
from corpora import TAGGING, examples

FEW_CHECKPOINT, CONLL_TEACHER = "FacebookAI/roberta-base", "dslim/bert-base-NER"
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


def exported(run: Path, int8: bool) -> Path:
    file = run.with_name(f"{run.name}{'-int8' * int8}.onnx")
    if not file.exists():
        measure.seqfw_command("export", run, "-o", file, "--threads", 1, *["--int8"] * int8)
    return file


def student_of(given: argparse.Namespace, name: str, teacher: Path, *words: Any) -> tuple[Path, measure.Cost]:
    run, note = given.work / name, given.work / f"{name}.cost"
    if not note.exists():
        cost = measure.seqfw_command("distill", teacher, *words, "-o", run, "--overwrite", "--threads", given.threads)
        note.write_text(f"{cost.seconds} {cost.megabytes}")
    return run, measure.Cost(*map(float, note.read_text().split()))


def file_rows(name: str, runs: list[tuple[Path, measure.Cost]], test: Path) -> list[dict[str, Any]]:
    """A row for the runs' files, and one for those in int8."""
    rows = []
    for int8 in (False, True):
        files = [(exported(run, int8), cost) for run, cost in runs]
        results = [seqfw.evaluate(file, test) | {"cost": cost, "file": file} for file, cost in files]
        rows.append({"": name + ", in int8" * int8, **mean_row(results)})
    return rows


def students(given: argparse.Namespace, each: int, made_up: bool = False) -> None:
    """The teacher answers as an int8 file."""
    runs, test = [], given.data / "snips" / "test"
    for seed in range(given.seeds):
        train, texts = few_requests(given, each, seed)
        words = "--train", train, f"--set=train.seed={seed}"
        teacher, _ = measure.trained_run(given, f"intent-few-snips{each}-{seed}", "intent-few", *words)
        name, unlabelled = f"student{each}{'-alone' * made_up}-{seed}", [] if made_up else ["--unlabelled", texts]
        runs.append(student_of(given, name, exported(teacher, True), *words, *unlabelled))
    rows = file_rows(f"SNIPS, {each} of each intent" + ", no unlabelled texts" * made_up, runs, test)
    requests = [row["text"] for row in examples(test, ("text", "label", "spans"))][:200]
    for row, int8 in zip(rows, (False, True), strict=True):
        files = {"teacher": exported(teacher, int8), "student": exported(runs[-1][0], int8)}
        times = measure.latencies({side: measure.stock_session(file) for side, file in files.items()}, requests)
        row["Times as fast as the teacher"] = f"{times['teacher'] / times['student']:.0f}"
    measure.print_table("The student of `intent-few`", rows)


def student20(given: argparse.Namespace) -> None:
    students(given, 20)


def student50(given: argparse.Namespace) -> None:
    students(given, 50)


def student_alone(given: argparse.Namespace) -> None:
    students(given, 20, made_up=True)


def student_all(given: argparse.Namespace) -> None:
    """With every text labelled, a teacher has only its pieces to give."""
    snips = given.data / "snips"
    words = "--train", snips / "train", "--dev", snips / "dev", f"--set=representation.parts.0.model={FEW_CHECKPOINT}"
    runs = [
        measure.trained_run(given, f"student-all-{seed}", "intent-small", *words, f"--set=train.seed={seed}")
        for seed in range(given.seeds)
    ]
    measure.print_table("`intent-small`", file_rows("All of SNIPS", runs, snips / "test"))


def conll(given: argparse.Namespace) -> None:
    """The student learns CoNLL's training set, and the teacher's answers for the sentences of SQuAD's articles."""
    teacher, texts = given.work / "conll-teacher.onnx", given.work / "wikipedia.txt"
    if not teacher.exists():
        seqfw.import_model(CONLL_TEACHER, teacher, overrides={"tokenizer.type": "compounds"}, int8=True)
    articles = json.loads((given.data / "squad11" / "dev-v1.1.json").read_bytes())["data"]
    passages = [paragraph["context"] for article in articles for paragraph in article["paragraphs"]]
    sentences = [text for passage in passages for text in re.split(r"(?<=[a-z)]{2}\.) (?=[A-Z])", passage)]
    texts.write_text("".join(" ".join(text.split()) + "\n" for text in sentences if re.search(" [A-Z]", text)), "utf-8")
    train, _, test = (given.data / name for name in TAGGING["CoNLL-2003"])
    words = "--unlabelled", texts, "--train", train
    runs = [
        student_of(given, f"conll-student-{seed}", teacher, *words, f"--set=train.seed={seed}")
        for seed in range(given.seeds)
    ]
    measure.print_table(f"The student of {CONLL_TEACHER}", file_rows("CoNLL-2003", runs, test))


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
    measure.main(
        __doc__, [ai, music, snips20, snips50, resume, student20, student50, student_alone, student_all, conll]
    )
