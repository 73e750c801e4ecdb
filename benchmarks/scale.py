"""Very few rows, very many labels, and more data than memory holds."""

import argparse
import csv
import random
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import corpora
import measure
import seqfw
from seqfw.sklearn import TextClassifier

HEADER = ("text", "label")


def small(given: argparse.Namespace) -> None:
    rows = corpora.classification(given.data, "SST-2", "train")[:300]
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        TextClassifier().fit(*zip(*rows, strict=True))
        seconds.append(time.perf_counter() - began)
    table = corpora.write_table(given.work / "300.csv", HEADER, rows)
    whole = measure.seqfw_command("train", "classify", "--train", table, "-o", given.work / "300", "--overwrite")
    importing = measure.command(sys.executable, "-c", "import torch, numba")
    row = {"In a running process": f"{statistics.median(seconds[1:]):.2f} s", "As a command": whole}
    measure.print_table("`classify` on 300 rows", [row | {"Importing torch and numba": importing}])


def ten(given: argparse.Namespace) -> None:
    texts, labels = zip(*corpora.clinc(given.data, "test"), strict=True)
    ours, theirs = [], []
    for shuffle in range(3):
        few = list(zip(*corpora.few_labels(corpora.clinc(given.data, "train"), shuffle)[0], strict=True))
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        theirs.append(make_pipeline(make_union(words, characters), LinearSVC()).fit(*few).score(texts, labels))
        ours.append(TextClassifier().fit(*few).score(texts, labels))
    row = {"`classify`": f"{100 * statistics.mean(ours):.1f}", "scikit-learn": f"{100 * statistics.mean(theirs):.1f}"}
    measure.print_table("CLINC150, ten examples a label", [row])


def labels(given: argparse.Namespace) -> None:
    """Each label is a post of 20 Newsgroups, and its rows are stretches of 12 words from that post."""
    posts = [text.split() for text, _ in corpora.classification(given.data, "20 Newsgroups", "train")]
    posts = random.Random(0).sample([words for words in posts if len(words) >= 120], 2000)
    rows = [(" ".join(words[n * 20 : n * 20 + 12]), f"post {i}") for i, words in enumerate(posts) for n in range(5)]
    table = corpora.write_table(given.work / "labels.csv", HEADER, rows)
    file, cost = measure.trained(given, "labels", "classify", "--train", table)
    test = [(" ".join(words[100:112]), f"post {i}") for i, words in enumerate(posts)]
    row = {
        "Build and train": cost,
        "File": measure.size(file),
        "Accuracy": f"{seqfw.evaluate(file, test)['accuracy']:.1%}",
    }
    measure.print_table("10,000 rows with 2,000 labels", [row])


def joined_phrases(data: Path, count: int) -> Iterator[tuple[str, str]]:
    """Two short phrases of SST-2 that have the same label."""
    lines = (data / "sst2" / "glue_phrases_train.tsv").read_text("utf-8").splitlines()[1:]
    phrases = [line.split("\t") for line in lines if len(line) < 32]
    by_label, generator = {n: [text for text, label in phrases if label == n] for n in "01"}, random.Random(0)
    for label in generator.choices("01", k=count):
        yield "".join(generator.choices(by_label[label], k=2)), label


def classify(given: argparse.Namespace) -> None:
    rows, test = [], corpora.classification(given.data, "SST-2", "test")
    for count in (500_000, 5_000_000):
        with (table := given.work / "large.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(HEADER)
            csv.writer(file).writerows(joined_phrases(given.data, count))
        run, cost = measure.trained_run(given, f"large-{count}", "classify", "--train", table)
        accuracy = f"{100 * seqfw.evaluate(run, test)['accuracy']:.1f}"
        rows.append({"Texts": f"{count:,}", "Build and train": cost, "SST-2 accuracy": accuracy})
        print(rows[-1], flush=True)
    measure.print_table("`classify`", rows)


def tag(given: argparse.Namespace) -> None:
    """CoNLL's training set, 72 times over. Training stops at a budget, as its memory does not change in an epoch."""
    (given.work / "large.conll").write_bytes((given.data / corpora.TAGGING["CoNLL-2003"][0]).read_bytes() * 72)
    _, cost = measure.trained_run(
        given, "large-tag", "tag", "--train", given.work / "large.conll", "--set=train.minutes=2"
    )
    measure.print_table("`tag` on a million sentences", [{"Build, and 2 minutes of training": cost}])


if __name__ == "__main__":
    measure.main(__doc__, [small, ten, labels, classify, tag], "scikit-learn")
