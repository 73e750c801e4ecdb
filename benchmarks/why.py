"""Runs the experiments of docs/why.md, and writes that page from why.md.template, with its picture."""

import argparse
import json
import random
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import torch

import measure
import seqfw
import tag
import translate
from corpora import TAGGING, examples, multi30k, write_table
from seqfw.inspection.reach import gradient_reach
from seqfw.registry import Registry
from seqfw.spec import resolve
from seqfw.system import plots
from seqfw.training.folder import read_jsonl

DOCS = Path(__file__).parents[1] / "docs"
Rows = list[dict[str, Any]]


def toy(given: argparse.Namespace, spec: Any, rows: list[tuple[str, str]], **overrides: Any) -> tuple[Path, str]:
    """The run, and its accuracy on 200 more texts."""
    train = write_table(given.work / "why.csv", ("text", "label"), rows[:-200])
    run = seqfw.build(spec, train=train, output=given.work / "why", overrides=overrides, overwrite=True)
    try:
        seqfw.train(run, threads=1)
    except seqfw.SeqfwError:
        return run, "NaN"
    test = write_table(given.work / "why-test.csv", ("text", "label"), rows[-200:])
    return run, f"{seqfw.evaluate(run, test)['accuracy']:.0%}"


def order(given: argparse.Namespace) -> Rows:
    generator = random.Random(0)
    pairs = [("狗咬人", "usual"), ("人咬狗", "news")] * 300
    rows = [("".join(generator.choices("今天有一个", k=generator.randint(0, 4))) + t, label) for t, label in pairs]
    return [{f"`{name}`": toy(given, name, rows)[1] for name in ("classify-bow", "classify", "classify-rnn")}]


def recalling(given: argparse.Namespace, cell: Any, distance: int, **overrides: Any) -> tuple[Path, str]:
    generator = random.Random(0)
    distances = [generator.randint(1, distance) for _ in range(1000)] + [distance] * 200
    cues = zip("WXYZ" * 300, distances, strict=True)
    rows = [(" ".join([cue, *generator.choices("abcdefgh", k=count)]), cue) for cue, count in cues]
    spec = {
        "representation": {"type": "embedding", "dim": 16, "unknown": 0, "scale": 1.0},
        "encoder": {"type": "recurrent", "cell": cell, "hidden": 32},
        "head": {"type": "classify", "pooling": "last"},
        "train": {"epochs": 20, "learning_rate": 0.01, "patience": "none", "precision": "fp32"},
    }
    return toy(given, spec, rows, **overrides)


def recall(given: argparse.Namespace) -> Rows:
    table = []
    with plots.figure(DOCS / "images" / "reach.svg", (5.5, 3)) as figure:
        axes = figure.subplots()
        for cell in ("rnn", "gru", "lstm"):
            table.append({"": cell.upper()})
            for distance in (10, 50, 200):
                run, table[-1][f"{distance} steps"] = recalling(given, cell, distance)
                if distance == 50:
                    [curve] = gradient_reach(seqfw.load(run)).values()
                    axes.semilogy(np.maximum(curve[:51], 1e-20), label=cell.upper())
        axes.set(xlabel="steps back", ylabel="gradient, relative to the last step")
        axes.legend(frameon=False)
    return table


def explosion(given: argparse.Namespace) -> Rows:
    table = []
    for clip in ("none", 1.0):
        table.append({"`train.clip`": clip})
        for seed in range(3):
            overrides = {
                "train.clip": clip,
                "train.seed": seed,
            }
            run, accuracy = recalling(given, {"type": "rnn", "activation": "relu"}, 50, **overrides)
            largest = max((row["largest_gradient_norm"] for row in read_jsonl(run / "metrics.jsonl")), default=np.inf)
            table[-1][f"Seed {seed}"] = f"{accuracy} ({largest:.2g})"
    return table


def ill_formed(given: argparse.Namespace) -> Rows:
    texts, table = [item["text"] for item in examples(given.data / TAGGING["CoNLL-2003"][2], tag.FIELDS)], []
    for recipe in ("tag-bilstm", "tag-bilstm-crf"):
        tag.ours(given, "CoNLL-2003", recipe)
        answers = seqfw.load(given.work / f"{recipe}-CoNLL-2003.onnx").predict(texts)
        sequences = [["O", *(token["tag"] for token in answer["tokens"])] for answer in answers]
        count = sum(any(b[:2] == "I-" and a[2:] != b[2:] for a, b in pairwise(tags)) for tags in sequences)
        table.append({"": f"`{recipe}`", f"Ill-formed, of {len(texts):,} sentences": count})
    return table


def bottleneck(given: argparse.Namespace) -> Rows:
    table = []
    for recipe in ("translate-seq2seq", "translate-attention", "translate-transformer"):
        scores = seqfw.evaluate(
            translate.ours(given, recipe, "train.minutes=3")[0], multi30k(given.data, "test_2016_flickr")
        )
        lengths = {f"{r['words']} words": f"{r['bleu']:.1f}" for r in scores["by_length"] if r["examples"] >= 20}
        table.append({"": f"`{recipe}`", "All": f"{scores['bleu']:.1f}", **lengths})
    return table


def speed(given: argparse.Namespace) -> Rows:
    torch.set_num_threads(1)
    encoders = {
        "LSTM": {"type": "recurrent", "hidden": 192, "layers": 2},
        "Transformer": {"type": "transformer", "dim": 192, "layers": 2, "feed_forward": 384, "window": 4096},
    }
    table = []
    for name, chosen in encoders.items():
        encoder, row = resolve("encoder", chosen, Registry()).create(torch.nn.Module, 192), {"": name}
        for length in (16, 64, 256, 1024, 4096):
            x, times = torch.randn(4096 // length, length, 192), []
            for _ in range(3):
                began = time.perf_counter()
                encoder(x, torch.full((len(x),), length)).sum().backward()
                times.append(time.perf_counter() - began)
            row[f"{length:,}"] = f"{4096 / min(times):,.0f}"
        table.append(row)
    return table


def page(given: argparse.Namespace) -> None:
    (DOCS / "images").mkdir(exist_ok=True)
    tables = {}
    for experiment in (order, recall, explosion, speed, ill_formed, bottleneck):
        if not (kept := given.work / f"why-{experiment.__name__}.json").exists():
            kept.write_text(json.dumps(experiment(given)))
        tables[experiment.__name__] = measure.table(json.loads(kept.read_text()))
    template = jinja2.Template(Path(__file__).with_name("why.md.template").read_text("utf-8"))
    (DOCS / "why.md").write_text(template.render(tables) + "\n", "utf-8")


if __name__ == "__main__":
    measure.main(__doc__, [page])
