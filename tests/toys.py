"""Tiny generated data sets, and short ways to make components and runs from them."""

import csv
import json
import os
import random
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import seqfw
from seqfw.cli import cli
from seqfw.data.ragged import code_points
from seqfw.registry import Registry
from seqfw.spec import resolve

ROOT = Path(__file__).parents[1]
PUBLIC_MODULES = [
    "seqfw",
    *(
        f"seqfw.{name}"
        for name in (
            "commands",
            "control",
            "data",
            "exporting",
            "interfaces",
            "layers",
            "layers.flat",
            "plugin",
            "tasks",
            "testing",
            "training",
        )
    ),
]

FORECASTER = ROOT / "tests" / "release" / "format2" / "forecast.onnx"
"""A file that takes the columns `WAVES`. It needs no plugin."""

PLUGIN = Path(__file__).with_name("toy_plugin.py")
"""A local plugin with cells that are right, such as `minimal`, and cells that are wrong in different ways."""

CUES = {"neg": ["awful", "dull", "差"], "pos": ["great", "lovely", "好"]}
FILLERS = ["the", "film", "was", "plot", "and", "quite", "电", "影", "很"]

ODD_TEXTS = [
    "",
    "   ",
    "zzqx vvkj",
    "great 😀👍🏽  Cafe\u0301\tfilm 𠮷",
    "dull\0film",
    "这部电影很好",
    "the plot was awful " * 30,
]


def reviews(count=120, seed=0):
    """(text, label) rows. One word, anywhere in the text, gives the label away."""
    generator = random.Random(seed)
    rows = []
    for number in range(count):
        label = list(CUES)[number % 2]
        words = generator.choices(FILLERS, k=generator.randint(1, 5))
        words.insert(generator.randint(0, len(words)), generator.choice(CUES[label]))
        rows.append((" ".join(words), label))
    return rows


def numbered(rows):
    """The same rows, of which no two have one text."""
    return [(f"{text} {number}", *rest) for number, (text, *rest) in enumerate(rows)]


def bites(count=120, seed=0):
    """(text, label) rows that only the order of the words tells apart."""
    generator = random.Random(seed)
    pairs = [("狗咬人", "usual"), ("人咬狗", "news")] * (count // 2)
    return [("".join(generator.choices("今天有", k=generator.randint(0, 2))) + t, label) for t, label in pairs]


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_jsonl(path, objects):
    path.write_text("".join(json.dumps(item) + "\n" for item in objects), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def small(cell="lstm", epochs=3, pooling="max", **encoder):
    """The spec of a recurrent classifier that trains in a moment."""
    return {
        "representation": {"type": "embedding", "dim": 12},
        "encoder": {"type": "recurrent", "cell": cell, "hidden": 10, **encoder},
        "head": {"type": "classify", "pooling": pooling},
        "data": {"normalize": False},
        "train": {"epochs": epochs, "learning_rate": 0.03, "precision": "fp32"},
    }


def build(folder, spec, data=None, overrides=None, **options):
    """Builds `folder`/run on `data`: a file, or (text, label) rows, by default `reviews()`."""
    folder.mkdir(parents=True, exist_ok=True)
    if not isinstance(data, Path):
        data = write_csv(folder / "train.csv", reviews() if data is None else data)
    return seqfw.build(spec, train=data, output=folder / "run", overrides=overrides, **options)


def train(folder, spec, data=None, overrides=None, plugins=(), **options):
    """As `build`, and trains the run."""
    run = build(folder, spec, data, overrides, plugins=plugins, **options)
    seqfw.train(run, device="cpu", plugins=plugins)
    return run


def load(path, plugins=()):
    return seqfw.load(path, device="cpu", threads=1, plugins=plugins)


def accuracy(model, rows):
    answers = model.predict([text for text, _ in rows])
    return sum(answer["label"] == label for answer, (_, label) in zip(answers, rows, strict=True)) / len(rows)


_STREAMS_APART = {"mix_stderr": False} if version("click").startswith("8.1.") else {}


def command(*arguments, input=None):
    """Runs the CLI in this process. An exception that would show the user a traceback is raised."""
    return CliRunner(**_STREAMS_APART).invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)


@contextmanager
def serving(*arguments, **environment):
    """The process of `seqfw serve`, in which torch cannot be imported, and its address."""
    code = "import sys; sys.modules['torch'] = None; from seqfw.cli import main; main()"
    words = [sys.executable, "-c", code, "serve", *map(str, arguments), "--port", "0", "--device", "cpu"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving on"), line + process.stderr.read()
            yield process, line.split()[-1]
        finally:
            process.kill()


@cache
def registry():
    return Registry([PLUGIN])


def component(kind, table, *arguments):
    """One component, from its name or its table in a spec, with seeded weights and in eval mode."""
    import torch

    torch.manual_seed(0)
    return resolve(kind, table, registry()).create(object, *arguments).eval()


def points(texts):
    """[texts, characters] What a tokenizer or a head takes."""
    import torch

    return torch.from_numpy(code_points(texts)).long()


def operators(path):
    """The (domain, operator) of each node of an .onnx file, those inside Scan and Loop too."""
    import onnx

    def walk(graph):
        for node in graph.node:
            yield node.domain, node.op_type
            for attribute in node.attribute:
                yield from walk(attribute.g)

    return list(walk(onnx.load(path).graph))


def assert_same_answers(actual, expected, tolerance=1e-4):
    """Floats agree within the tolerance, and all else exactly."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same_answers(actual[key], expected[key], tolerance)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same_answers(*pair, tolerance)
    elif isinstance(expected, float):
        assert abs(actual - expected) <= tolerance * max(1, abs(expected)), (actual, expected)
    else:
        assert actual == expected, (actual, expected)


# A toy task and a small model for each head.

TAGGED = [
    "Ann/B-PER Lee/I-PER saw/O Paris/B-LOC ,/O France/B-LOC ./O",
    "Bob/B-PER saw/O Paris/B-LOC ./O",
    "France/B-LOC saw/O Bob/B-PER ./O",
    "Bob/B-PER saw/O France/B-LOC",
    "乔/B-PER 布/I-PER 斯/I-PER 在/O 加/B-LOC 州/I-LOC 创/O 办/O 了/O 苹/B-ORG 果/I-ORG 公/I-ORG 司/I-ORG",
    "吃/O 了/O 苹/O 果/O",
]
REQUESTS = [
    ("call [Ann Lee](person)", "call"),
    ("ring [Bob](person) in [Oslo](city)", "call"),
    ("fly to [Paris](city)", "travel"),
    ("去[加州](city)", "travel"),
    ("hello", "greet"),
]
THINGS = ["tea", "rice", "苹果", "a hat", "ink"]
WAVES = ("wave", "trend", "constant")

EMBEDDING = {"type": "embedding", "dim": 32}
RECURRENT_ENCODER = {"type": "recurrent", "hidden": 24, "bidirectional": True}
RECURRENT_DECODER = {"type": "recurrent", "dim": 32, "hidden": 48, "dropout": 0.0}
TRANSFORMER = {"type": "transformer", "dim": 32, "heads": 2, "layers": 1, "feed_forward": 48, "dropout": 0.0}
QUICK = {"learning_rate": 0.02, "precision": "fp32", "patience": "none"}

SPECS = {
    "classify": small(),
    "multilabel": small(epochs=4) | {"head": "multilabel"},
    "regress": small(epochs=4) | {"head": "regress"},
    "embed": {"representation": EMBEDDING, "head": "embed", "train": QUICK | {"epochs": 2}},
    "tag": {
        "representation": {"type": "concat", "parts": [EMBEDDING, "pairs", {"type": "char-cnn", "dim": 16}]},
        "encoder": RECURRENT_ENCODER,
        "head": "tag",
        "train": QUICK | {"epochs": 4},
    },
    "intent": {
        "representation": EMBEDDING,
        "encoder": RECURRENT_ENCODER,
        "head": "intent",
        "train": QUICK | {"epochs": 4},
    },
    "translate": {
        "representation": EMBEDDING,
        "encoder": TRANSFORMER,
        "head": {"type": "translate", "decoder": TRANSFORMER},
        "train": QUICK | {"epochs": 12, "optimizer": "muon"},
    },
    "lm": {
        "tokenizer": "words",
        "head": {"type": "lm", "decoder": RECURRENT_DECODER, "steps": 10, "max_length": 12},
        "train": QUICK | {"epochs": 3},
    },
    "qa": {
        "representation": EMBEDDING | {"dim": 16},
        "encoder": RECURRENT_ENCODER | {"hidden": 12},
        "head": "qa",
        "train": QUICK | {"epochs": 4},
    },
    "vectors": {
        "head": {"type": "vectors", "dim": 16, "objective": {"type": "cbow", "subsample": 0}},
        "train": {"epochs": 5, "learning_rate": 0.05},
    },
    "forecast": {
        "encoder": {"type": "recurrent", "hidden": 8},
        "head": {"type": "forecast", "window": 12, "horizon": 2, "width": 16},
        "train": QUICK | {"epochs": 2, "learning_rate": 0.001},
    },
}
MISSING_HEADS = set(SPECS) - {entry.name for entry in Registry().entries("head")}
# The normal form takes seconds to export, and has tests of its own.
SPECS = {head: spec | {"data": {"normalize": False}} for head, spec in SPECS.items() if head not in MISSING_HEADS}


def write_conll(path, sentences):
    path.write_text("".join(text.replace(" ", "\n").replace("/", " ") + "\n\n" for text in sentences), "utf-8")
    return path


def reversals(count, seed=0):
    generator = random.Random(seed)
    sources = [" ".join(generator.choices("12345", k=generator.randint(1, 4))) for _ in range(count)]
    return [(source, source[::-1]) for source in sources]


def topics(count=160):
    """(text, labels) rows. Each label has a word of its own."""
    generator = random.Random(0)
    for number in range(count):
        cues, labels = [("goal", "sport"), ("price", "money"), ("goal 雨", "sport|weather"), ("the", "")][number % 4]
        yield " ".join([*generator.choices(FILLERS, k=generator.randint(0, 3)), cues]), labels


def ratings(count=160):
    """(text, text_pair, value) rows. The value is 1,000 for each side that is positive."""
    for (first, a), (second, b) in zip(reviews(count), random.Random(0).sample(reviews(count, 1), count), strict=True):
        yield first, second, 1000 * ((a == "pos") + (b == "pos"))


def waves(count):
    steps = np.arange(count)
    return np.stack([100 + 10 * np.sin(steps / 2), steps / 2, np.full(count, 7)], 1).round(3)


def questions(count):
    generator = random.Random(0)
    for _ in range(count):
        size = generator.randint(1, 4)
        names, things = generator.sample(["Ann", "Bob", "Cy", "Di"], size), generator.sample(THINGS, size)
        context = " ".join(f"{name} has {thing}." for name, thing in zip(names, things, strict=True))
        asked = generator.randrange(size)
        yield {"question": f"What has {names[asked]}?", "context": context, "answers": [things[asked]]}


def inputs_for(head):
    """A few inputs for that head's toy model."""
    if head == "qa":
        return [{"question": "What has Bob?", "context": text} for text in ("Ann has tea. Bob has 苹果.", "")]
    if head == "forecast":
        return [waves(count).tolist() for count in (60, 75)]
    if head == "regress":
        return [{"text": "great film", "text_pair": text} for text in ("很好", "", "dull 😀")]
    usual = {
        "multilabel": "a goal 雨",
        "classify": "great film",
        "embed": "great film",
        "tag": "Bob saw 加州",
        "intent": "ring Bob in 加州",
        "translate": "1 2 3",
        "lm": "one two",
        "vectors": "cat 车",
    }
    return [usual[head], "", usual[head] + " 😀"]


def data_for(head, folder):
    if head == "tag":
        return write_conll(folder / "train.conll", random.Random(0).choices(TAGGED, k=150))
    if head == "intent":
        return write_csv(folder / "train.csv", numbered(REQUESTS * 40))
    if head == "translate":
        return write_csv(folder / "train.csv", reversals(700), ("source", "target"))
    if head == "multilabel":
        return write_csv(folder / "train.csv", topics(), ("text", "labels"))
    if head in ("regress", "embed"):
        return write_csv(folder / "train.csv", ratings(), ("text", "text_pair", "value"))
    if head == "forecast":
        return write_csv(folder / "train.csv", waves(200), WAVES)
    if head == "qa":
        return write_jsonl(folder / "train.jsonl", questions(300))
    if head == "vectors":
        generator, themes = random.Random(0), [["cat", "dog", "猫", "狗"], ["bus", "van", "车", "船"]] * 300
        (folder / "train.txt").write_text("".join(" ".join(generator.choices(t, k=8)) + "\n" for t in themes), "utf-8")
        return folder / "train.txt"
    if head == "lm":
        lines = random.Random(0).choices(["one two three four.\n", "red green blue.\n"], k=400)
        (folder / "train.txt").write_text("".join(lines))
        return folder / "train.txt"
    return write_csv(folder / "train.csv", reviews())


def trained_for(head, folder, overrides=None, plugins=()):
    folder.mkdir(parents=True, exist_ok=True)
    return train(folder, SPECS[head], data_for(head, folder), overrides, plugins)


def untrained(run):
    from seqfw.training.run import StoredRun

    return StoredRun(run, registry())
