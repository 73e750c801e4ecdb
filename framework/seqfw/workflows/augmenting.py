"""Makes new texts from old ones. They need not keep their meaning, as the teacher answers each."""

import random
import re
from collections.abc import Iterator, Sequence

from seqfw.prediction.answers import Row

_WORD = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+)")
"""A word with the space before it."""


def variations(rows: Sequence[Row], count: int, seed: int) -> Iterator[Row]:
    """Each is a stretch of a text, a text with some words replaced, or the start of one text and the end of another."""
    generator = random.Random(seed)
    split = [{name: _WORD.findall(f" {text}") or [""] for name, text in row.items()} for row in rows]
    for number in range(count):
        yield {
            name: "".join(_varied(words, name, split, generator)).strip()
            for name, words in split[number % len(split)].items()
        }


def _varied(words: list[str], name: str, others: Sequence[dict[str, list[str]]], generator: random.Random) -> list[str]:
    kind = generator.random()
    if kind < 0.4:
        size = generator.randint(1, len(words))
        start = generator.randint(0, len(words) - size)
        return words[start : start + size]
    if kind < 0.8:
        return [
            generator.choice(generator.choice(others)[name]) if generator.random() < 0.25 else word for word in words
        ]
    other = generator.choice(others)[name]
    return words[: generator.randint(1, len(words))] + other[generator.randrange(len(other)) :]
