"""Skip-gram: each word of a window is paired with its centre."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from seqfw.data import Array
from seqfw_plugins.parts.compiled import lean_kernel, prefetch
from seqfw_plugins.vectors.objectives.sampling import NegativeSampling, SamplingOptions, scorer


class SkipGram(NegativeSampling):
    Options = SamplingOptions

    def update(self, words: Array, windows: Array, negatives: Array, rate: float) -> tuple[float, int]:
        inputs, outputs = self.inputs.detach().numpy(), self.outputs.detach().numpy()
        h, change, slopes = (np.zeros(size, np.float32) for size in (*inputs.shape[1:] * 2, negatives.shape[1] + 1))
        run = _kernel(inputs.shape[1], negatives.shape[1])
        loss = run(inputs, outputs, np.c_[words, negatives], windows, np.float32(rate), h, slopes, change)
        return loss, int(np.diff(windows).sum())


@cache
def _kernel(dim: int, count: int) -> Callable[..., Any]:
    score = scorer(dim, count)

    @lean_kernel
    def run(
        inputs: Array,
        outputs: Array,
        targets: Array,
        windows: Array,
        rate: float,
        h: Array,
        slopes: Array,
        change: Array,
    ) -> float:
        # A window's pairs share their negatives, whose vectors then stay in the processor's cache.
        loss = 0.0
        for centre in range(len(targets)):
            for k in range(count + 1):
                prefetch(outputs, targets[min(centre + 1, len(targets) - 1), k], dim)
            prefetch(inputs, targets[min(centre + 6, len(targets) - 1), 0], dim)
            for place in range(windows[centre, 0], windows[centre, 1] + 1):
                if place != centre:
                    row = inputs[targets[place, 0]]
                    for i in range(dim):
                        h[i] = row[i]
                    loss += score(h, outputs, targets[centre], rate, slopes, change)
                    for i in range(dim):
                        row[i] += change[i]
        return loss

    return run
