"""What the heads that generate text share."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqfw.control import Tensors
from seqfw.interfaces import Batches, Decoding, Search, StepDecoder, Trace, pack
from seqfw.layers import Vocabulary, to_device
from seqfw.tasks import Scores


def decoding(
    decoder: StepDecoder,
    vocabulary: Vocabulary,
    token: Tensor,
    started: tuple[Tensors, Tensors],
    limits: Tensor,
    end: int | None,
) -> Decoding:
    """The decoder as a search sees it: never offering the unknown token."""

    def step(token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        logits, state = decoder(token, state, constants)
        return logits + vocabulary.forbidden, state

    return Decoding(step, token, *started, limits, end, decoder.shares_among_hypotheses)


def trace_steps(
    decoder: StepDecoder, vocabulary: Vocabulary, tokens: Tensor, started: tuple[Tensors, Tensors]
) -> Trace:
    """Reads `tokens` [1, steps], and lists the likeliest tokens after each."""
    names = ["<unknown>", vocabulary.strings[1] or "<boundary>", *vocabulary.strings[vocabulary.size + 2 :]]
    return likeliest_tokens(decoder.unroll(tokens, *started)[0][0] + vocabulary.forbidden, tokens[0], names)


def likeliest_tokens(logits: Tensor, tokens: Tensor, names: Sequence[str]) -> Trace:
    """`logits` [steps, size] follow each of `tokens` [steps]."""
    steps, table = [names[token] for token in tokens], []
    likeliest = logits.softmax(1).topk(min(5, logits.shape[1] - 1))
    for step, probabilities, indexes in zip(steps, *likeliest, strict=True):
        cells = [f"{names[index]} {probability:.0%}" for index, probability in zip(indexes, probabilities, strict=True)]
        table.append({"after": step} | {str(rank): cell for rank, cell in enumerate(cells, 1)})
    return Trace(steps, {"likeliest next tokens": table})


def searched(
    search: Search, decoding: Decoding, prompt: Tensor, settings: Mapping[str, Tensor]
) -> tuple[Tensor, Tensor]:
    """The tokens that the search makes, and their log probability."""
    if search.reads_prompt:
        settings = {**settings, "prompt": prompt}
    found: tuple[Tensor, Tensor] = search(decoding, **settings)
    return found


def mean_perplexity(pairs: Batches, summed_loss: Callable[[Any], Tensor], device: torch.device) -> Scores:
    batches = pack(np.argsort(pairs.lengths), pairs.lengths, 256, 2048)
    total = sum(float(summed_loss(to_device(pairs.collate(rows), device))) for rows in batches)
    return perplexity(total, pairs.weight(np.arange(len(pairs.lengths))))


def perplexity(nats: float, predictions: float) -> Scores:
    return Scores({"perplexity": math.exp(min(nats / predictions, 700))}, lower_is_better=True)
