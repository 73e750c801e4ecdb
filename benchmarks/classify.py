"""Classification beside scikit-learn and fastText."""

import argparse
import re
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import measure
import seqfw
from corpora import Labelled, classification, clinc, write_table

SETS = ["SST-2", "TREC", "ChnSentiCorp", "20 Newsgroups"]
TOKEN = r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\w\s]"


def scikit_learn(train: Labelled) -> Pipeline:
    features = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(features, LinearSVC()).fit(*zip(*train, strict=True))


def examples(given: argparse.Namespace, name: str, split: str) -> Labelled:
    return clinc(given.data, split) if name == "CLINC150" else classification(given.data, name, split)


def fast_text(train: Labelled, work: Path, compressed: Path | None = None) -> Any:
    """With `compressed`, the model is quantised as fastText's manual advises, and saved there."""
    import fasttext

    def spaced(text: str) -> str:
        return " ".join(re.findall(TOKEN, text.lower()))

    lines = [f"__label__{label} {spaced(text)}\n" for text, label in train]
    np.random.default_rng(0).shuffle(lines)
    (work / "fasttext.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(str(work / "fasttext.txt"), wordNgrams=2, epoch=25, lr=0.5, thread=2, verbose=0)
    if compressed:
        model.quantize(str(work / "fasttext.txt"), qnorm=True, retrain=True, cutoff=100_000, thread=2, verbose=0)
        model.save_model(str(compressed))
    return lambda texts: [labels[0][9:] for labels in model.predict([spaced(text) for text in texts])[0]]


def ours(given: argparse.Namespace, name: str, recipe: str) -> tuple[Path, measure.Cost]:
    table = write_table(given.work / f"{name}.csv", ("text", "label"), examples(given, name, "train"))
    return measure.trained(given, f"{recipe}-{name}", recipe, "--train", table)


def accuracy(predict: Any, test: Labelled) -> str:
    texts, labels = zip(*test, strict=True)
    return f"{100 * np.mean(np.array(predict(list(texts))) == labels):.1f}"


def from_file(file: Path) -> Any:
    return lambda texts: [answer["label"] for answer in seqfw.load(file).predict(texts)]


def quality(given: argparse.Namespace) -> None:
    rows = []
    for name in SETS:
        train, test = (classification(given.data, name, split) for split in ("train", "test"))
        file, cost = ours(given, name, "classify")
        rows.append(
            {
                "": name,
                "`classify`": accuracy(from_file(file), test),
                "scikit-learn": accuracy(scikit_learn(train).predict, test),
                "fastText": accuracy(fast_text(train, given.work), test),
                "fastText .ftz": accuracy(fast_text(train, given.work, given.work / "fasttext.ftz"), test),
                "Build and train": cost,
                "File": measure.size(file),
                "The .ftz": measure.size(given.work / "fasttext.ftz"),
            }
        )
    measure.print_table("Test accuracy", rows)


def lstm(given: argparse.Namespace) -> None:
    row = {"": "`classify-lstm`"}
    for name in SETS[:2]:
        file, _ = ours(given, name, "classify-lstm")
        row[name] = accuracy(from_file(file), classification(given.data, name, "test"))
    measure.print_table("Test accuracy", [row])


def ratios(given: argparse.Namespace) -> None:
    rows = []
    for name in ("SST-2", "CLINC150"):
        texts = [text for text, _ in examples(given, name, "test")][:1920]
        sides = {
            "`classify`": measure.stock_session(ours(given, name, "classify")[0]),
            "scikit-learn": scikit_learn(examples(given, name, "train")).predict,
        }
        for batch, some in ((1, texts[:500]), (64, texts)):
            seconds = measure.latencies(sides, some, batch, clock=time.process_time)
            times = {side: f"{value * 1e6:.0f} µs" for side, value in seconds.items()}
            ratio = seconds["scikit-learn"] / seconds["`classify`"]
            rows.append({"": name, "Batch": batch, **times, "Ratio": f"{ratio:.1f}×"})
    measure.print_table("Processor time a text", rows)


def speed(given: argparse.Namespace) -> None:
    train, test = (classification(given.data, "SST-2", split) for split in ("train", "test"))
    file, texts = ours(given, "SST-2", "classify")[0], [text for text, _ in test]
    sides = {
        "`classify`": measure.stock_session(file),
        "scikit-learn": scikit_learn(train).predict,
        "fastText": fast_text(train, given.work),
    }
    rows = []
    for title, batch, given_texts in (("1", 1, texts), ("64", 64, texts), ("64, sorted", 64, sorted(texts, key=len))):
        seconds = measure.latencies(sides, given_texts, batch)
        rows.append({"Batch": title} | {name: f"{value * 1e6:.0f} µs" for name, value in seconds.items()})
    measure.print_table("SST-2, time a text", rows)

    model = seqfw.load(file)
    together, run = model.predict(texts), seqfw.load(file.with_suffix("")).predict(texts)
    alone = [model.predict([text])[0] for text in texts]
    row = {
        name: f"{max(abs(a['scores']['1'] - b['scores']['1']) for a, b in zip(together, other, strict=True)):.0e}"
        for name, other in (("Run against file", run), ("Alone against in a batch", alone))
    }
    for words in ("--help", "plugins list"):
        seconds = statistics.median(measure.seqfw_command(*words.split()).seconds for _ in range(5))
        row[f"`seqfw {words}`"] = f"{seconds:.2f} s"
    row["`seqfw export`"] = str(measure.seqfw_command("export", file.with_suffix(""), "-o", given.work / "again.onnx"))
    measure.print_table("The largest difference in a score, and start-up", [row])


if __name__ == "__main__":
    measure.main(__doc__, [quality, lstm, ratios, speed], "scikit-learn", "fasttext-numpy2")
