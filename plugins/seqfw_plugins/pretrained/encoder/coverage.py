"""Warns where a checkpoint's vocabulary does not suit the data."""

import logging
from collections.abc import Iterable

import numpy as np

from seqfw.layers import Tokenized
from seqfw_plugins.pretrained.encoder.tokenizer import CheckpointTokenizer

log = logging.getLogger("seqfw.pretrained")

_TEXTS, _CHARACTERS = 500, 500
"""The size of the sample."""
_MOST_UNKNOWN, _MOST_SPELT = 0.1, 0.5
_ALPHABETS = range(0x80, 0x1100)
"""Accented Latin, Greek, Cyrillic, Arabic, the scripts of India and others, in which one letter is seldom a word."""

_MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
)
"""For whole texts, and for tokens: the second gives each Chinese character a piece, which the third does not."""


def warn_of_unknown_text(texts: Iterable[str], tokenizer: CheckpointTokenizer, place: str) -> None:
    everything = list(texts)
    sample = [text[:_CHARACTERS] for text in everything[:: len(everything) // _TEXTS + 1]]
    if not sample:
        return
    unknown, spelt = _shares(Tokenized.of(sample, tokenizer), tokenizer)
    model = tokenizer.options.model
    if unknown > _MOST_UNKNOWN:
        fault = f"{unknown:.0%} of the training text's pieces are unknown to the vocabulary of {model}"
    elif unknown + spelt > _MOST_SPELT:
        fault = (
            f"The training text's words are unknown to the vocabulary of {model}: "
            f"{unknown + spelt:.0%} of the pieces are one letter or a part of one"
        )
    else:
        return
    fitting = _MULTILINGUAL[0] if tokenizer.options.unit == "text" else _MULTILINGUAL[1]
    advice = f"A multilingual checkpoint fits better: --set {place}.model={fitting}"
    if model in _MULTILINGUAL:
        advice = "Choose a checkpoint that was trained on this language."
    log.warning(f"{fault}, so the model will learn little. {advice}")


def _shares(pieces: Tokenized, tokenizer: CheckpointTokenizer) -> tuple[float, float]:
    """Of the pieces, those that are the unknown token, and those that spell a word by letters or by bytes."""
    unknown = spelt = 0
    for _, tokens in pieces.chunks():
        starts, ends, real = tokens.starts.numpy(), tokens.ends.numpy(), tokens.mask.numpy()
        missing = real & (tokenizer.indexes(tokens).numpy() == tokenizer.unknown)
        first = np.take_along_axis(tokens.characters.numpy(), starts.clip(max=tokens.characters.shape[1] - 1), 1)
        letter = (ends - starts == 1) & (first >= _ALPHABETS.start) & (first < _ALPHABETS.stop)
        part = np.pad(starts[:, 1:] < ends[:, :-1], ((0, 0), (1, 0))) & (starts > 0)
        part |= np.pad(part[:, 1:] & real[:, 1:], ((0, 0), (0, 1)))  # and the piece that it shares a character with
        unknown += int(missing.sum())
        spelt += int((real & ~missing & (letter | part)).sum())
    total = max(int(pieces.lengths.sum()), 1)
    return unknown / total, spelt / total
