"""GloVe minimises Σ f(X)(w · w̃ + b + b̃ − ln X)² over the co-occurrence counts X, with AdaGrad."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.data import Array
from seqfw.interfaces import Objective, Stream
from seqfw_plugins.parts.compiled import kernel, lean_kernel, prefetch
from seqfw_plugins.vectors.objectives.cooccurrence import cooccurrences
from seqfw_plugins.vectors.objectives.sampling import centred

_JOB = 200_000
_AHEAD = 4


class Glove(Objective):
    class Options(plugin.Options):
        window: int = Field(10, ge=1)
        """The words on each side that are counted."""
        x_max: float = Field(10, gt=0)
        """f(X) = min(1, (X / x_max)^0.75)"""

    def __init__(self, options: Options, counts: Tensor, dim: int) -> None:
        super().__init__(options, counts, dim)
        # The words, then the contexts. Each row holds the vector, the bias, and AdaGrad's sum for each of the two.
        vectors = (torch.rand(2, len(counts), dim + 1) - 0.5) / dim
        self.rows = nn.Parameter(torch.cat([vectors, torch.ones(2, len(counts), 2)], 2))

    def prepare(self, stream: Stream, threads: int, seed: int) -> int:
        self.cells = cooccurrences(stream.read(0, len(stream)), self.rows.shape[1], self.options.window, threads)
        _shuffle(self.cells.view(np.int32).reshape(-1, 3), seed)
        return max(math.ceil(len(self.cells) / _JOB), 20)

    def learn(self, job: int, rate: float, seed: int) -> tuple[float, int]:
        size = min(_JOB, math.ceil(len(self.cells) / 20))
        return self.update(self.cells[job * size : (job + 1) * size], rate)

    def update(self, cells: Array, rate: float) -> tuple[float, int]:
        """One step down half of each cell's term."""
        words, contexts = self.rows.detach().numpy()
        logs = np.log(cells["count"])
        weights = np.exp(0.75 * (logs - math.log(self.options.x_max)).clip(max=0))
        return _kernel(words.shape[1] - 3)(words, contexts, cells, logs, weights, np.float32(rate)), len(cells)

    def vectors(self) -> Tensor:
        return centred(self.rows[:, :, :-3].sum(0))


@kernel
def _shuffle(rows: Array, seed: int) -> None:
    np.random.seed(seed)
    for here in range(len(rows) - 1, 0, -1):
        there = int(np.random.random() * (here + 1))
        for i in range(3):
            rows[here, i], rows[there, i] = rows[there, i], rows[here, i]


@cache
def _kernel(dim: int) -> Callable[..., Any]:
    @lean_kernel
    def run(words: Array, contexts: Array, cells: Array, logs: Array, weights: Array, rate: float) -> float:
        loss = 0.0
        for n in range(len(cells)):
            later = cells[min(n + _AHEAD, len(cells) - 1)]
            prefetch(words, later.row, dim + 3)
            prefetch(contexts, later.column, dim + 3)
            a, b = words[cells[n].row], contexts[cells[n].column]
            error, a_square, b_square = a[dim] + b[dim] - logs[n], np.float32(0), np.float32(0)
            for i in range(dim):
                error += a[i] * b[i]
                a_square += a[i] * a[i]
                b_square += b[i] * b[i]
            slope = weights[n] * error
            loss += slope * error
            a_step, b_step = rate * slope / np.sqrt(a[dim + 1]), rate * slope / np.sqrt(b[dim + 1])
            for i in range(dim):
                a[i], b[i] = a[i] - a_step * b[i], b[i] - b_step * a[i]
            a[dim] -= rate * slope / np.sqrt(a[dim + 2])
            b[dim] -= rate * slope / np.sqrt(b[dim + 2])
            square = rate * rate * slope * slope
            a[dim + 1] += square * b_square / np.float32(dim)
            b[dim + 1] += square * a_square / np.float32(dim)
            a[dim + 2] += square
            b[dim + 2] += square
        return loss

    return run
