"""CBOW: the mean of a window's vectors predicts its centre.

As in word2vec, each word of the window takes the mean's whole step, not its share of it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.data import Array
from seqfw_plugins.parts.compiled import lean_kernel, prefetch
from seqfw_plugins.vectors.objectives.sampling import NegativeSampling, SamplingOptions, scorer


class Cbow(NegativeSampling):
    class Options(SamplingOptions):
        positions: bool = False
        """Multiplies each vector by a learnt one for its place in the window, so that word order counts."""

    def __init__(self, options: Options, counts: Tensor, dim: int) -> None:
        super().__init__(options, counts, dim)
        self.places = nn.Parameter(torch.ones(2 * options.window + 1, dim), options.positions)

    def update(self, words: Array, windows: Array, negatives: Array, rate: float) -> tuple[float, int]:
        inputs, outputs, shared = (weights.detach().numpy() for weights in (self.inputs, self.outputs, self.places))
        h, change, slopes = (np.zeros(size, np.float32) for size in (*inputs.shape[1:] * 2, negatives.shape[1] + 1))
        run = _kernel(inputs.shape[1], negatives.shape[1], self.options.positions)
        places = shared.copy()  # every step writes these, so threads that shared them would wait on each other
        loss = run(inputs, outputs, places, np.c_[words, negatives], windows, np.float32(rate), h, slopes, change)
        shared[:] = places
        return loss, int(np.count_nonzero(np.diff(windows)))


@cache
def _kernel(dim: int, count: int, positions: bool) -> Callable[..., Any]:
    score = scorer(dim, count)

    @lean_kernel
    def run(
        inputs: Array,
        outputs: Array,
        places: Array,
        targets: Array,
        windows: Array,
        rate: float,
        h: Array,
        slopes: Array,
        change: Array,
    ) -> float:
        loss, middle = 0.0, len(places) // 2
        for centre in range(len(targets)):
            for k in range(count + 1):
                prefetch(outputs, targets[min(centre + 1, len(targets) - 1), k], dim)
            prefetch(inputs, targets[min(centre + middle + 1, len(targets) - 1), 0], dim)
            first, last = windows[centre, 0], windows[centre, 1]
            if first == last:
                continue
            share = np.float32(1 / (last - first))
            for i in range(dim):
                h[i] = 0
            for place in range(first, last + 1):
                if place != centre:
                    row, factors = inputs[targets[place, 0]], places[middle + place - centre]
                    for i in range(dim):
                        h[i] += share * (row[i] * factors[i] if positions else row[i])
            loss += score(h, outputs, targets[centre], rate, slopes, change)
            for place in range(first, last + 1):
                if place != centre:
                    row, factors = inputs[targets[place, 0]], places[middle + place - centre]
                    for i in range(dim):
                        value = row[i]
                        row[i] = value + (change[i] * factors[i] if positions else change[i])
                        if positions:
                            factors[i] += share * change[i] * value
        return loss

    return run
