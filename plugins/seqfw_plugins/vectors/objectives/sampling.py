"""What CBOW and skip-gram share: subsampling, windows, and negative sampling.

A word's loss against a vector h is −ln σ(h · its output vector) − Σ ln σ(−h · a negative's output vector).
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.data import Array
from seqfw.interfaces import Objective, Stream
from seqfw_plugins.parts.compiled import lean_kernel

_JOB = 50_000
_NOISE = 1 << 21
_REACH, _STEPS = 8, 256
_SIGMOID = (1 / (1 + np.exp(_REACH - (np.arange(2 * _REACH * _STEPS + 1) + 0.5) / _STEPS))).astype(np.float32)
_LOG_LOSS = -np.log(_SIGMOID)


class SamplingOptions(plugin.Options):
    window: int = Field(5, ge=1)
    """The most words on each side. Each position draws its own width, up to this."""
    negatives: int = Field(5, ge=1)
    """Words that are drawn as wrong answers, for each window."""
    subsample: float = Field(1e-3, ge=0)
    """Words with a larger share of the corpus than this are often skipped."""
    power: float = Field(0.75, ge=0)
    """Negatives are drawn by their count to this power."""
    result: Literal["input", "sum"] = "input"
    """`sum` adds a word's input and output vectors, and centres them."""


class NegativeSampling(Objective):
    def __init__(self, options: SamplingOptions, counts: Tensor, dim: int) -> None:
        super().__init__(options, counts, dim)
        self.counts = counts.numpy().astype(float)
        self.inputs = nn.Parameter((torch.rand(len(counts), dim) * 2 - 1) / dim)
        self.outputs = nn.Parameter(torch.zeros(len(counts), dim))

    @abstractmethod
    def update(self, words: Array, windows: Array, negatives: Array, rate: float) -> tuple[float, int]:
        """One step for each of `words`. `windows` [words, 2] holds each one's first and last position."""

    def prepare(self, stream: Stream, threads: int, seed: int) -> int:
        self.stream = stream
        ratio = self.options.subsample * self.counts.sum() / self.counts
        self.keep = np.sqrt(ratio) + ratio if self.options.subsample else np.ones_like(ratio)
        weights = (self.counts**self.options.power).cumsum()
        self.noise = np.searchsorted(weights, np.linspace(0, weights[-1], _NOISE, endpoint=False)).astype(np.int32)
        np.random.default_rng(seed).shuffle(self.noise)
        self.job_size = min(_JOB, math.ceil(len(stream) / 20))
        return math.ceil(len(stream) / self.job_size)

    def learn(self, job: int, rate: float, seed: int) -> tuple[float, int]:
        generator = np.random.default_rng(seed)
        tokens = self.stream.read(job * self.job_size, (job + 1) * self.job_size)
        kept = (tokens >= 0) & (generator.random(len(tokens)) < self.keep[tokens.clip(min=0)])
        words, lines = tokens[kept], (tokens == Stream.LINE_END).cumsum()[kept]
        windows = windows_within(lines, generator.integers(1, self.options.window + 1, len(words)))
        # The table is shuffled, so a stretch of it is a sample, and is read far faster than scattered draws.
        count = len(words) * self.options.negatives
        negatives = self.noise.take(np.arange(count) + generator.integers(_NOISE), mode="wrap")
        return self.update(words, windows, negatives.reshape(len(words), self.options.negatives), rate)

    def vectors(self) -> Tensor:
        return self.inputs.detach() if self.options.result == "input" else centred(self.inputs + self.outputs)


def centred(vectors: Tensor) -> Tensor:
    """Without the direction that common words share."""
    return (vectors - vectors[:30_000].mean(0)).detach()


def windows_within(lines: Array, widths: Array) -> Array:
    """[words, 2] The first and last position within `widths` of each word, and on its own line."""
    places, sizes = np.arange(len(lines)), np.bincount(lines)
    ends = sizes.cumsum()
    return np.stack(
        [np.maximum(places - widths, (ends - sizes)[lines]), np.minimum(places + widths, ends[lines] - 1)], 1
    )


@cache
def scorer(dim: int, count: int) -> Callable[..., Any]:
    """The step of the output vectors. With the sizes fixed, the compiler unrolls its loops, at twice the speed."""

    @lean_kernel
    def score(h: Array, outputs: Array, targets: Array, rate: float, slopes: Array, change: Array) -> float:
        """`targets` are the right word, and `count` negatives. Leaves h's own step in `change`."""
        for k in range(count + 1):
            row, total = outputs[targets[k]], np.float32(0)
            for i in range(dim):
                total += h[i] * row[i]
            slopes[k] = total
        loss = np.float32(0)
        for k in range(count + 1):
            place = min(max(int((slopes[k] + np.float32(_REACH)) * np.float32(_STEPS)), 0), len(_SIGMOID) - 1)
            loss += _LOG_LOSS[len(_SIGMOID) - 1 - place if k else place]
            # A negative that happens to be the right word is left out.
            slopes[k] = rate * (np.float32(k == 0) - _SIGMOID[place]) * np.float32(k == 0 or targets[k] != targets[0])
        for i in range(dim):
            change[i] = 0
        for k in range(count + 1):
            row, slope = outputs[targets[k]], slopes[k]
            for i in range(dim):
                change[i] += slope * row[i]
                row[i] += slope * h[i]
        return loss  # type: ignore[return-value]

    return score
