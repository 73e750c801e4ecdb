"""Few labels beside SetFit, small students beside their teachers, `review` and `tune`."""

import argparse
import json
import os
import random
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import corpora
import measure
import seqfw
from corpora import Labelled
from seqfw_plugins.parts.correlation import spearman

SHUFFLES = (0, 1, 2)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SST2_TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
HEADER = ("text", "label")


def intents(given: argparse.Namespace, name: str) -> tuple[Labelled, Labelled]:
    """The training and the test examples."""
    if name == "CLINC150":
        return corpora.clinc(given.data, "train"), corpora.clinc(given.data, "test")
    return corpora.classification(given.data, name, "train"), corpora.classification(given.data, name, "test")


def write_lines(path: Path, texts: list[str]) -> Path:
    path.write_text("".join(" ".join(text.split()) + "\n" for text in texts), "utf-8")
    return path


def split(given: argparse.Namespace, name: str, shuffle: int) -> tuple[Path, Path, Path]:
    """The files of the few examples, the unlabelled texts and the test examples."""
    train, test = intents(given, name)
    few, others = corpora.few_labels(train, shuffle)
    return (
        corpora.write_table(given.work / f"{name}-{shuffle}.csv", HEADER, few),
        write_lines(given.work / f"{name}-{shuffle}.txt", [text for text, _ in others]),
        corpora.write_table(given.work / f"{name}-test.csv", HEADER, test),
    )


def distilled(given: argparse.Namespace, name: str, teacher: Path, *words: Any) -> Path:
    run, file = given.work / name, given.work / f"{name}.onnx"
    if not file.exists():
        measure.seqfw_command("distill", teacher, *words, "-o", run, "--overwrite", "--threads", given.threads)
        measure.seqfw_command("export", run, "-o", file)
    return file


def score(given: argparse.Namespace, file: Path, test: Path, metric: str = "accuracy") -> float:
    return 100 * seqfw.evaluate(seqfw.load(file, threads=given.threads), test)[metric]


def mean(scores: list[float]) -> str:
    return f"{statistics.mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"


def few(given: argparse.Namespace) -> None:
    rows = []
    for name in ("CLINC150", "TREC"):
        teachers, students = [], []
        for shuffle in SHUFFLES:
            train, texts, test = split(given, name, shuffle)
            teacher, cost = measure.trained(given, f"few-{name}-{shuffle}", "classify-few", "--train", train)
            student = distilled(given, f"small-{name}-{shuffle}", teacher, "--unlabelled", texts, "--train", train)
            teachers.append(score(given, teacher, test))
            students.append(score(given, student, test))
        row = {"": name, "`classify-few`": mean(teachers), "Build and train": cost, "File": measure.size(teacher)}
        rows.append(row | {"Its student": mean(students), "Its file": measure.size(student)})
        print(rows[-1], flush=True)
    measure.print_table("Accuracy", rows)


def speed(given: argparse.Namespace) -> None:
    """Needs the files of `few`."""
    rows = []
    for name in ("CLINC150", "TREC"):
        sides = {side: measure.stock_session(given.work / f"{side}-{name}-0.onnx") for side in ("few", "small")}
        times = measure.latencies(sides, [text for text, _ in intents(given, name)[1]][::5][:200])
        row = {"": name, "Teacher": f"{1e3 * times['few']:.2f} ms", "Student": f"{1e3 * times['small']:.2f} ms"}
        rows.append(row | {"Times as fast": f"{times['few'] / times['small']:.0f}"})
    measure.print_table("One text a call", rows)


def distilling(given: argparse.Namespace) -> None:
    """Where SEQFW_EARLIER is the command that runs another version of seqfw, that distils the same teacher too."""
    train, texts, test = split(given, "CLINC150", 1)
    texts = write_lines(given.work / "10000.txt", texts.read_text("utf-8").splitlines()[:10_000])
    programs = {"this": [sys.executable, "-m", "seqfw"]}
    if earlier := os.environ.get("SEQFW_EARLIER"):
        programs["earlier"] = shlex.split(earlier)
    teacher, rows, seconds = given.work / "shared-teacher", [], []
    if not teacher.exists():  # by the earlier version, so that both can open it
        measure.command(*[*programs.values()][-1], "train", "classify-few", "--train", train, "-o", teacher)
    sides = {"fewer": (programs["this"], "--augment=14000")} | {name: (words,) for name, words in programs.items()}
    for name, (program, *options) in reversed(sides.items()):
        run, note = given.work / f"{name}-student", given.work / f"{name}-student.seconds"
        if not note.exists():
            shutil.rmtree(run, ignore_errors=True)  # it may hold the teacher's answers
            words = "distill", teacher, "--unlabelled", texts, "-o", run, "--threads", 1, *options
            note.write_text(str(measure.command(*program, *words).seconds))
        seconds.append(float(note.read_text()))
        row = {"Version": name, "Accuracy": f"{score(given, run, test):.1f}", "`distill`": f"{seconds[-1]:.0f} s"}
        rows.append(row | {"Times as fast": f"{seconds[0] / seconds[-1]:.2f}"})
    measure.print_table("A student of `classify-few` on 10,000 texts of CLINC150, one thread", rows)


def setfit(given: argparse.Namespace) -> None:
    peer, rows = Path(__file__).with_name("setfit_peer.py"), []
    for name in ("TREC", "CLINC150"):
        results = []
        for shuffle in SHUFFLES:
            train, _, test = split(given, name, shuffle)
            printed = given.work / f"setfit-{name}-{shuffle}.json"
            measure.command(sys.executable, peer, MINILM, train, test, output=printed)
            results.append(json.loads(printed.read_text().splitlines()[-1]))
        rows.append({"": name} | {key: mean([result[key] for result in results]) for key in results[0]})
        print(rows[-1], flush=True)
    measure.print_table("SetFit", rows)


def other(given: argparse.Namespace) -> None:
    strays = [(text, "oos") for text, _ in corpora.clinc(given.data, "oos_test")]
    test = corpora.write_table(given.work / "strays.csv", HEADER, corpora.clinc(given.data, "test") + strays)
    results = []
    for shuffle in SHUFFLES:
        train = split(given, "CLINC150", shuffle)[0]
        file, _ = measure.trained(given, f"other-{shuffle}", "classify-few", "--train", train, "--set=head.other=oos")
        results.append(seqfw.evaluate(seqfw.load(file, threads=given.threads), test))
    row = {name: mean([100 * result[name] for result in results]) for name in ("in_scope_accuracy", "other_recall")}
    measure.print_table("CLINC150 with `head.other`", [row])


def sst2(given: argparse.Namespace) -> None:
    teacher = given.work / "sst-teacher.onnx"
    if not teacher.exists():
        seqfw.import_model(SST2_TEACHER, teacher, int8=True)
    phrases = (given.data / "sst2" / "glue_phrases_train.tsv").read_text("utf-8").splitlines()[1:]
    texts = write_lines(given.work / "phrases.txt", [line.partition("\t")[0] for line in phrases])
    student = distilled(given, "sst-student", teacher, "--unlabelled", texts)
    rows = [(text, ("NEGATIVE", "POSITIVE")[int(n)]) for text, n in corpora.classification(given.data, "SST-2", "test")]
    test = corpora.write_table(given.work / "sst2-test.csv", HEADER, rows)
    measure.print_table(
        "SST-2",
        [
            {"": file.stem, "Accuracy": f"{score(given, file, test):.1f}", "File": measure.size(file)}
            for file in (teacher, student)
        ],
    )


def descriptions(given: argparse.Namespace) -> None:
    """A language model wrote the descriptions, from the labels' names alone."""
    sentiments = {"0": "negative", "1": "positive"}
    sst = [(text, sentiments[label]) for text, label in corpora.classification(given.data, "SST-2", "test")]
    meanings = {"negative": "a bad, boring and disappointing film", "positive": "a good, enjoyable and moving film"}
    intent_meanings = Path(__file__).with_name("clinc150_descriptions.csv")
    rows = []
    for name, test, described in (
        ("SST-2", sst, meanings),
        ("CLINC150", corpora.clinc(given.data, "test"), intent_meanings),
    ):
        table, row = corpora.write_table(given.work / f"{name}-named.csv", HEADER, test), {"": name}
        names = sorted({label for _, label in test})
        for column, overrides in (
            ("Names", {"head.labels": names}),
            ("Descriptions", {"head.descriptions": described}),
        ):
            run = seqfw.build("classify-few", output=given.work / "no-examples", overrides=overrides, overwrite=True)
            row[column] = f"{score(given, run, table):.1f}"
        rows.append(row)
    measure.print_table("Accuracy with no examples", rows)


def static_student(given: argparse.Namespace, name: str, *words: Any) -> Path:
    teacher, run, file = given.work / "minilm", given.work / name, given.work / f"{name}.onnx"
    if not teacher.exists():
        seqfw.build("embed", output=teacher)
    if not file.exists():
        cost = measure.seqfw_command("distill", teacher, *words, "-o", run, "--overwrite", "--threads", given.threads)
        print(f"{name}: distilled in {cost}", flush=True)
        measure.seqfw_command("export", run, "--int8", "-o", file)
    return file


def static(given: argparse.Namespace) -> None:
    from model2vec import StaticModel

    def sts(split: str) -> list[dict[str, Any]]:
        return corpora.examples(corpora.stsb(given.data, given.work, split), ("text", "text_pair", "value"))

    sentences = write_lines(
        given.work / "stsb.txt", [row[key] for row in sts("train") for key in ("text", "text_pair")]
    )
    files = {
        "`embed-static`, trained": static_student(given, "static", "--unlabelled", sentences),
        "`embed-static`, with no texts": static_student(given, "static-untrained"),
    }
    sides = {name: encoder(file) for name, file in files.items()}
    if not (peer := given.work / "model2vec").exists():
        from model2vec.distill import distill

        distill(MINILM, pca_dims=256, quantize_to="int8").save_pretrained(peer)
    files["model2vec"] = peer / "model.safetensors"
    sides["model2vec"] = partial(StaticModel.from_pretrained(peer).encode, max_length=None, use_multiprocessing=False)

    test = sts("test")
    firsts, seconds, values = ([row[key] for row in test] for key in ("text", "text_pair", "value"))
    articles = json.loads((given.data / "squad11" / "dev-v1.1.json").read_text("utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    owners, questions = zip(*((n, qa["question"]) for n, p in enumerate(paragraphs) for qa in p["qas"]), strict=True)
    times = {batch: measure.latencies(sides, firsts[:640], batch, 3, time.process_time) for batch in (1, 64)}
    rows = []
    for name, side in sides.items():
        cosines = (unit_vectors(side, firsts) * unit_vectors(side, seconds)).sum(1)
        found = unit_vectors(side, questions) @ unit_vectors(side, [p["context"] for p in paragraphs]).T
        better = (found >= found[np.arange(len(owners)), owners][:, None]).sum(1)
        row = {"": name, "STS-B": f"{100 * spearman(np.array(values, float), cosines):.1f}"}
        row |= {"SQuAD, recall at 10": f"{(better <= 10).mean():.1%}", "File": measure.size(files[name])}
        rows.append(row | {f"A text, batch {batch}": f"{1e6 * times[batch][name]:.0f} µs" for batch in times})
    measure.print_table("Static vectors of MiniLM, in int8", rows)


def encoder(file: Path) -> Callable[[list[str]], Any]:
    call = measure.stock_session(file)
    return lambda texts: call(texts)[0]


def unit_vectors(encode: Callable[[list[str]], Any], texts: Sequence[str]) -> Any:
    vectors = np.concatenate([encode(list(texts[at : at + 32])) for at in range(0, len(texts), 32)]).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def review(given: argparse.Namespace) -> None:
    rows, generator = corpora.clinc(given.data, "train"), random.Random(0)
    labels, changed = sorted({label for _, label in rows}), generator.sample(range(len(rows)), len(rows) // 20)
    for row in changed:
        rows[row] = rows[row][0], generator.choice([label for label in labels if label != rows[row][1]])
    noisy = corpora.write_table(given.work / "noisy.csv", HEADER, rows)
    run, _ = measure.trained_run(given, "noisy", "classify", "--train", noisy)
    printed = given.work / "review.json"
    words = "review", run, noisy, "--json", "--threads", given.threads
    cost = measure.command(sys.executable, "-m", "seqfw", *words, output=printed)
    first = {row["row"] for row in json.loads(printed.read_text())[: len(changed)]}
    found = f"{len(first & set(changed)) / len(changed):.1%}"
    measure.print_table("`review` on CLINC150", [{f"Changed, of the first {len(changed)}": found, "Cost": cost}])


def tune(given: argparse.Namespace) -> None:
    train, test = (
        corpora.write_table(given.work / f"trec-{part}.csv", HEADER, corpora.classification(given.data, "TREC", part))
        for part in ("train", "test")
    )
    run, words = given.work / "tuned", ("--minutes", 5, "--overwrite", "--threads", given.threads)
    cost = measure.seqfw_command("tune", "classify", "--train", train, "-o", run, *words)
    row = {"Accuracy": f"{score(given, seqfw.export(run, given.work / 'tuned.onnx'), test):.1f}", "Cost": cost}
    measure.print_table("`tune classify` on TREC", [row | json.loads((run / "tuning.json").read_text())["settings"]])


if __name__ == "__main__":
    measure.main(__doc__, [few, speed, distilling, setfit, other, sst2, descriptions, static, review, tune])
