"""Training beside a tutorial's loop; on much data; with two workers; and killed at random."""

import argparse
import json
import random
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

import baselines
import measure
import seqfw
from corpora import TAGGING, classification, examples, multi30k, write_table
from seqfw.registry import Registry
from seqfw.training import storage
from seqfw.training.devices import has_bf16, without_denormals
from seqfw.training.run import StoredRun
from seqfw.training.step import Stepper
from seqfw.training.workers import Workers

PAIRS = 6000


def built(given: argparse.Namespace, recipe: str, train: Path, overrides: dict[str, Any] | None = None) -> StoredRun:
    return StoredRun(
        seqfw.build(recipe, train=train, output=given.work / "timed", overrides=overrides, overwrite=True), Registry()
    )


def first_pairs(given: argparse.Namespace) -> Path:
    pairs = examples(multi30k(given.data, "train"), ("source", "target"))[:PAIRS]
    return write_table(given.work / "pairs.csv", ("source", "target"), [tuple(pair.values()) for pair in pairs])


def timed(function: Any, *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


@without_denormals()
def epoch(run: StoredRun, batches: Any, precision: str) -> None:
    options = run.spec.train.model_copy(update={"precision": precision})
    stepper = Stepper(run.head.train(), batches, options, Workers())
    for number, rows in enumerate(batches.plan(np.random.default_rng(0), options)):
        stepper.gradients(rows, number, 0.5)
        stepper.update(0.5)


def beside(run: StoredRun, batches: Any, *baseline: Any) -> dict[str, str]:
    theirs = timed(baselines.epoch, *baseline)
    ours = {name: timed(epoch, run, batches, name) for name in ["fp32", "bf16"][: 1 + has_bf16(torch.device("cpu"))]}
    return {"Baseline": f"{theirs:.1f} s"} | {name: f"{s:.1f} s ({theirs / s:.1f}×)" for name, s in ours.items()}


def baseline(given: argparse.Namespace) -> None:
    """Both sides start from tokenized text."""
    torch.set_num_threads(given.threads)
    run = built(given, "tag-bilstm-crf", given.data / TAGGING["CoNLL-2003"][0], {"data.dev_share": 0})
    batches, (words, spelling) = run.head.batches(run.dataset().train), run.head.stack.representation.parts
    rows = []
    for row in np.flatnonzero(batches.lengths):
        tokens, tags = batches.collate(np.array([[row, row + 1]]))
        characters = spelling._spellings(tokens)[0][:, :16]
        rows.append(
            (words.lookup(tokens.keys)[0], torch.nn.functional.pad(characters, (0, 16 - characters.shape[1])), tags[0])
        )
    model = baselines.Tagger(words.lookup.size, spelling.lookup.size, len(run.head.shown))
    table = [{"": "BiLSTM-CRF, CoNLL-2003", **beside(run, batches, model, rows, 32)}]

    run = built(given, "translate-transformer", first_pairs(given), {"data.dev_share": 0})
    batches, lookup = run.head.batches(run.dataset().train), run.head.stack.representation.lookup
    rows = [
        (lookup(torch.from_numpy(batches.sources.keys[row])), torch.tensor([1, *batches.targets[row], 1]))
        for row in range(PAIRS)
    ]
    model = baselines.Translator(lookup.size, run.head.vocabulary.size)
    table.append({"": f"Transformer, {PAIRS:,} pairs of Multi30k", **beside(run, batches, model, rows, 128)})
    measure.print_table("One epoch", table)


def busy(given: argparse.Namespace) -> None:
    """Two epochs of `classify-lstm` on SST-2, while another process keeps a core busy."""
    table = write_table(given.work / "SST-2.csv", ("text", "label"), classification(given.data, "SST-2", "train"))
    words = "train", "classify-lstm", "--train", table, "--set=train.epochs=2", "-o", given.work / "busy", "--overwrite"

    def cost(threads: int) -> measure.Cost:
        return measure.seqfw_command(*words, "--threads", threads, by_the_clock=True)

    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            row = {f"--threads {count}": cost(count) for count in (1, 2)}
        finally:
            spinner.kill()
    measure.print_table("Beside a busy process", [row | {"Idle": cost(2)}])


def workers(given: argparse.Namespace) -> None:
    rows = []
    for size, count in product((128, 256), (1, 2)):
        overrides = {"train.epochs": 4, "data.max_dev": 100, "train.batch_size": size, "train.batch_tokens": 20 * size}
        run = built(given, "translate-transformer", first_pairs(given), overrides).folder
        launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={count}"
        measure.command(sys.executable, *launcher, "-m", "seqfw", "train", run.path, "--threads", 1)
        _, first, _, last = map(json.loads, run.metrics.read_text("utf-8").splitlines())
        rate = 2 * (PAIRS - 100) / (last["seconds"] - first["seconds"])
        rows.append(
            {
                "Batch": size,
                "Workers": count,
                "Pairs a second": round(rate),
                "Dev perplexity": f"{last['dev']['perplexity']:.1f}",
            }
        )
    measure.print_table(f"The Transformer on {PAIRS:,} pairs, one thread a worker", rows)


def kills(given: argparse.Namespace) -> None:
    """A small tagger on CoNLL-2003's dev file, whose epochs are short enough for kills to meet its checkpoints."""
    small = {"train.epochs": 20, "encoder.hidden": 32, "representation": {"type": "embedding", "dim": 32}}

    def start() -> Path:
        return built(given, "tag-bilstm-crf", given.data / TAGGING["CoNLL-2003"][1], small).folder.path

    words, generator = [sys.executable, "-m", "seqfw", "train", start(), "--threads", "1"], random.Random(0)
    measure.command(*words)
    expected, run = storage.load(given.work / "timed" / "weights.safetensors"), start()
    killed, endings = 0, []
    while killed < 20 or not has_ended(run):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            process.stderr.readline()  # the imports are over
            try:
                assert process.wait(generator.uniform(0, 3) if killed < 20 else None) == 0
            except subprocess.TimeoutExpired:
                process.kill()
                killed += 1
        StoredRun(run, Registry()).predict(["It still opens."])
        if has_ended(run):
            weights = storage.load(run / "weights.safetensors")
            endings.append(all(weights[name].equal(expected[name]) for name in expected))
            run = start() if killed < 20 else run
    measure.seqfw_command("report", run, "-o", given.work / "killed.html")
    row = {"Kills": killed, "Runs that ended": len(endings), "With the unbroken run's weights": sum(endings)}
    measure.print_table("kill -9 at random moments", [row])


def has_ended(run: Path) -> bool:
    return json.loads((run / "run.json").read_bytes())["status"] == "trained"


READ = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from corpora import examples
examples(Path(sys.argv[2]), tuple(sys.argv[3:]))
"""


def reading(given: argparse.Namespace) -> None:
    """Reading a file, and the same rows ten times over."""
    files = {
        "waimai_10k/waimai_10k.csv": ("text", "label"),
        "conll2003/eng.testa": ("text", "spans"),
        "ud_en_ewt/en_ewt-ud-dev.conllu": ("text", "spans"),
        "tatoeba_cmn_eng/cmn.txt": ("source", "target"),
    }
    rows = []
    for name, fields in files.items():
        content, row = (given.data / name).read_bytes(), {"": name}
        for times in (1, 10):
            (copy := given.work / f"copy{Path(name).suffix}").write_bytes(content * times)
            row[f"{times}×"] = measure.command(sys.executable, "-c", READ, Path(__file__).parent, copy, *fields)
        rows.append(row)
    measure.print_table("Reading, start-up included", rows)


if __name__ == "__main__":
    measure.main(__doc__, [baseline, busy, workers, kills, reading], "pytorch-crf")
