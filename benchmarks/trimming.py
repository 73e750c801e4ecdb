"""Checkpoints with a trimmed vocabulary, beside the whole ones."""

import argparse
import csv
import json
import random
from pathlib import Path

import numpy as np

import measure
import seqfw
from corpora import classification, examples, multi30k, stsb

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = 10_000


def trimmed(given: argparse.Namespace, language: str, texts: list[str]) -> Path:
    file, lines = given.work / f"multilingual-{language}.onnx", given.work / f"{language}.txt"
    if not file.exists():
        distinct = sorted(set(texts))
        lines.write_text("\n".join(random.Random(0).sample(distinct, TEXTS)), "utf-8")
        options = "--int8", "--trim-vocabulary", lines, "--threads", given.threads
        print(f"Importing for {language}: {measure.seqfw_command('import', MULTILINGUAL, '-o', file, *options)}")
    return file


def whole(given: argparse.Namespace) -> Path:
    run = given.work / "multilingual"
    return run if run.exists() else seqfw.build("embed", output=run, overrides={"representation.model": MULTILINGUAL})


def vectors(model: Path, texts: list[str]) -> tuple[np.ndarray, int]:
    """Of length 1; and how many are marked `unknown_script`."""
    answers = seqfw.load(model, threads=1).predict(texts)
    found = np.array([answer["vector"] for answer in answers])
    return found / np.linalg.norm(found, axis=1, keepdims=True), sum("unknown_script" in answer for answer in answers)


def english(given: argparse.Namespace) -> None:
    with (given.data / "stsb" / "stsb-en-train.csv").open(encoding="utf-8", newline="") as file:
        sentences = [text for row in csv.reader(file) for text in row[:2]]
    test, small = stsb(given.data, given.work, "test"), trimmed(given, "English", sentences)
    rows = [
        {"": name, "STS-B": f"{100 * seqfw.evaluate(seqfw.load(model, threads=1), test)['spearman']:.2f}"}
        for name, model in {"Whole, in PyTorch": whole(given), f"Trimmed, int8, {measure.size(small)}": small}.items()
    ]
    measure.print_table("Trimmed on 10,000 of STS-B's training sentences", rows)


def others(given: argparse.Namespace) -> None:
    """Chinese is tried on another kind of text than it was trimmed on."""
    pairs = (given.data / "tatoeba_cmn_eng" / "cmn.txt").read_text("utf-8").strip().split("\n")
    articles = json.loads(next((given.data / "cmrc2018").glob("*dev*.json")).read_bytes())["data"]
    questions = [article["paragraphs"][0]["qas"][0]["question"] for article in articles]
    reviews = [text[:60] for text, _ in classification(given.data, "ChnSentiCorp", "test")]
    captions = {
        part: [row["source"] for row in examples(multi30k(given.data, part), ("source", "target"))]
        for part in ("train", "val")
    }
    languages = {
        "Chinese": ([line.split("\t")[1] for line in pairs], questions[:150] + reviews[:150]),
        "German": (captions["train"], captions["val"][:300]),
    }
    rows = []
    for language, (texts, test) in languages.items():
        file = trimmed(given, language, texts)
        (ours, marked), (expected, _) = vectors(file, test), vectors(whole(given), test)
        cosines = (ours * expected).sum(1)
        row = {"": language, "int8 file": measure.size(file), "Marked unknown_script": f"{marked} of {len(test)}"}
        rows.append(
            row | {"Mean cosine with the whole model": f"{cosines.mean():.4f}", "Least": f"{cosines.min():.3f}"}
        )
    measure.print_table("Trimmed on 10,000 sentences of Tatoeba, and of Multi30k", rows)


if __name__ == "__main__":
    measure.main(__doc__, [english, others])
