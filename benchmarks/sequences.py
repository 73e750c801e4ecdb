"""Language models."""

import argparse
from pathlib import Path

import numpy as np

import measure
import seqfw


def on_treebank(given: argparse.Namespace, recipe: str, *words: str, name: str = "") -> tuple[Path, measure.Cost]:
    data = "--train", given.data / "ptb" / "ptb.train.txt.gz", "--dev", given.data / "ptb" / "ptb.valid.txt"
    return measure.trained(given, name or recipe, recipe, *data, "--set", "tokenizer.type=whitespace", *words)


def perplexity(given: argparse.Namespace, file: Path, cost: measure.Cost) -> None:
    scores = seqfw.evaluate(file.with_suffix(""), given.data / "ptb" / "ptb.test.txt")
    row = {"Perplexity": f"{scores['perplexity']:.1f}", "Predictions": scores["predictions"], "Build and train": cost}
    measure.print_table("Penn Treebank", [{"": f"`{file.stem}`", **row, "File": measure.size(file)}])


def ngram(given: argparse.Namespace) -> None:
    perplexity(given, *on_treebank(given, "lm-ngram"))


def neural(given: argparse.Namespace) -> None:
    perplexity(given, *on_treebank(given, "lm", "--set", "train.minutes=20"))


def shakespeare(given: argparse.Namespace) -> None:
    lines = (given.data / "tinyshakespeare" / "input.txt").read_text("utf-8").splitlines(keepends=True)
    train, test = given.work / "shakespeare-train.txt", given.work / "shakespeare-test.txt"
    train.write_text("".join(lines[:-2000]), "utf-8")
    test.write_text("".join(lines[-2000:]), "utf-8")
    settings = ["tokenizer.type=characters", "train.minutes=3", "data.dev_share=0.03", "head.decoder.dropout=0.05"]
    file, _ = measure.trained(given, "shakespeare", "lm", "--train", train, *(f"--set={item}" for item in settings))
    bits = seqfw.evaluate(file.with_suffix(""), test)["bits_per_character"]
    measure.print_table("Tiny Shakespeare's last 2,000 lines, after 3 minutes", [{"Bits per character": f"{bits:.2f}"}])
    print("\nROMEO:" + seqfw.load(file).predict(["ROMEO:"], max_length=200, temperature=0.7)[0]["text"])


def speed(given: argparse.Namespace) -> None:
    """Generating takes as long whatever the model has learnt, so it trains briefly."""
    file = on_treebank(given, "lm", "--set", "train.minutes=0.4", name="lm-brief")[0]
    run, session = seqfw.load(file.with_suffix(""), threads=1), measure.stock_session(file)
    sides = {
        "The file, 100 tokens": lambda texts: session(texts, max_length=np.array([100])),
        "Eager PyTorch, 100 tokens": lambda texts: run.predict(texts, max_length=100),
        "The file, 1,000 tokens": lambda texts: session(texts, max_length=np.array([1000])),
    }
    seconds = measure.latencies(sides, ["the company said"])
    measure.print_table("Generating", [{name: f"{value * 1e3:.0f} ms" for name, value in seconds.items()}])


if __name__ == "__main__":
    measure.main(__doc__, [ngram, neural, shakespeare, speed])
