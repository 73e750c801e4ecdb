"""What rules cost: a sentence's time with all six patterns and 100,000 phrases, and how time grows with a text.

    python benchmarks/rules.py TRAIN TEXTS

TRAIN is tagged data, and TEXTS has one sentence a line. The tagger is `tag`, trained for one epoch. Times are the
processor's, on one thread.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np

import seqfw

ALL_SIX = ["email", "url", "ip", "card", "iban", "phone"]
PERSONAL = " Write to ann.lee@example.com or pay with 4111 1111 1111 1111."
HARD_PATTERNS = {"NESTED": "(a+ ?)+b", "ANY": ".+", "PAIRS": "(a|a )*a"}
"""The first takes a backtracking matcher exponential time. The others match at every token, with every length."""


def exported(folder, name, recipe, overrides, **data):
    run = seqfw.build(recipe, output=folder / name, overrides=overrides, **data)
    seqfw.train(run, device="cpu", threads=1)
    file = seqfw.export(run, folder / f"{name}.onnx")
    return seqfw.load(file, device="cpu", threads=1).session, file.stat().st_size


def seconds(session, texts):
    """For each text, sent alone."""
    began = time.process_time()
    for text in texts:
        session.run(None, {"text": np.array([text], object)})
    return (time.process_time() - began) / len(texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("texts", type=Path)
    arguments = parser.parse_args()
    texts = arguments.texts.read_text(encoding="utf-8").splitlines()[:500]
    generator, words, phrases = random.Random(0), sorted({word for text in texts for word in text.split()}), set()
    while len(phrases) < 100_000:
        phrases.add(" ".join(generator.choices(words, k=generator.randint(1, 5))))

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "phrases.txt").write_text("\n".join(phrases), encoding="utf-8")
        rules = {"head.detect": ALL_SIX, "head.words.LISTED": str(folder / "phrases.txt")}
        files = {
            name: exported(folder, name, "tag", {"train.epochs": 1} | overrides, train=arguments.train)
            for name, overrides in (("model", {}), ("with-rules", rules))
        }
        hard, _ = exported(folder, "hard", "tag-rules", {"head.patterns": HARD_PATTERNS})

    for title, sentences in (("as given", texts), ("with personal data", [text + PERSONAL for text in texts])):
        rounds = [[seconds(session, sentences) for session, _ in files.values()] for _ in range(3)]
        alone, with_rules = np.min(rounds, axis=0) * 1e6
        print(f"Sentences {title}: {alone:,.0f} µs, and {with_rules:,.0f} µs with rules ({with_rules / alone:.2f}×)")
    print(", ".join(f"{name}: {size / 1e6:.1f} MB" for name, (_, size) in files.items()))
    for size in (1000, 4000, 16_000, 64_000):
        least = min(seconds(hard, ["a " * (size // 2)]) for _ in range(2))
        print(f"The hard patterns on {size:,} characters: {least / size * 1e6:.1f} µs a character")


if __name__ == "__main__":
    main()
