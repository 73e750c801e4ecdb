"""Fits ready-made word vectors to a model's tokens."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from seqfw import SeqfwError
from seqfw.data import Array
from seqfw.layers import Corpus, Tokenized, Words, word_keys

_SIZE = 0.35
"""Each vector's root mean square. Tools differ tenfold in theirs, and large vectors drown a model's other inputs."""


def fit_vectors(
    given: Iterable[tuple[str, Array]], origin: object, words: Words, corpus: Corpus, extra: int
) -> dict[str, Any]:
    """The vectors of the training `words`, and then of the first `extra` others that are `given`.

    A word that is not given takes the vector of its lower case, or else zeros.
    """
    wanted = {*words.spellings, *map(str.lower, words.spellings)}
    entries = [
        (word, vector)
        for number, (word, vector) in enumerate(given)
        if number < extra + len(wanted) or word in wanted or word.lower() in wanted
    ]
    spellings = [word or " " for word, _ in entries]
    # The tokenizer may fold a word's case. One that it would split is a marked piece, or is never met.
    tokens = Tokenized.of(spellings, corpus.tokenizer).keys
    keys = word_keys(spellings).numpy()
    keys[tokens.lengths == 1] = tokens.values[tokens.offsets[:-1][tokens.lengths == 1]]
    row_of = {key: row for row, key in reversed(list(enumerate(keys.tolist())))}
    lowered = word_keys([word.lower() for word in words.spellings]).tolist() if words.spellings else []
    rows = [row_of.get(key, row_of.get(lower, -1)) for key, lower in zip(words.keys.tolist(), lowered, strict=True)]
    covered = torch.tensor(rows) >= 0
    if not covered.any():
        raise SeqfwError(f"{origin} has a vector for no word of the training data. Is it of the same language?")
    known = set(words.keys.tolist())
    others = sorted(row for key, row in row_of.items() if key not in known)[:extra]
    table = np.stack([*(vector for _, vector in entries), np.zeros_like(entries[0][1])])
    table = table * _SIZE / np.sqrt((table**2).mean(1, keepdims=True)).clip(min=1e-12)
    tokens_covered = words.counts[covered].sum() / words.counts.sum()
    return {
        "keys": torch.cat([words.keys, torch.from_numpy(keys[others])]),
        "vectors": torch.from_numpy(table[[-1, *rows, *others]]),
        "characters": "".join(sorted({c for row in others for c in spellings[row]})),
        "coverage": f"{covered.float().mean():.1%} of words, {tokens_covered:.1%} of tokens",
    }


def in_bytes(fitted: dict[str, Any]) -> dict[str, Any]:
    """With the vectors as int8, and the `step` that they count."""
    step = float(fitted["vectors"].abs().max()) / 127
    return fitted | {"vectors": (fitted["vectors"] / step).round().to(torch.int8), "step": step}
