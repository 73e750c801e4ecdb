"""Dual coordinate descent (Hsieh et al. 2008), for the squared hinge and for squared error."""

import numpy as np

from seqfw_plugins.parts.compiled import cached_kernel
from seqfw_plugins.parts.linear.problem import Csr, Floats, Ints

BIAS_SCALE = 0.1  # squared value of the constant feature
TOLERANCE = 0.1  # stop when no example's projected gradient is larger
MAX_EPOCHS = 30


@cached_kernel
def coordinate_descent(
    x: Csr, y: Floats, rows: Ints, scale: Floats, costs: Floats, hinge: bool, seed: int, start: tuple[Floats, float]
) -> tuple[Floats, float]:
    """Minimises |w − start|² / 2 + Σ cost × (y − w · x)² over `rows`, each of which has its cost in `costs`.

    With `hinge`, y is 1 or −1, and a margin beyond it costs nothing: that is an SVM. Feature j counts as if it were
    multiplied by sqrt(scale[j]), and the weights returned apply to the unscaled features.
    """
    starts, indices, values = x
    np.random.seed(seed)  # numba's own generator, one for each thread
    weights, bias = start[0].copy(), start[1]
    ridges = 0.5 / costs.astype(np.float64)
    duals = np.zeros(len(rows))
    curvature = BIAS_SCALE + ridges
    for i, row in enumerate(rows):
        for j in range(starts[row], starts[row + 1]):
            curvature[i] += values[j] * values[j] * scale[indices[j]]
    for _ in range(MAX_EPOCHS):
        worst = 0.0
        for i in np.random.permutation(len(rows)):
            row = rows[i]
            # Unsigned indices spare numba its check for negative ones.
            first, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
            margin = np.float32(0)
            for j in range(first, stop):
                margin += values[j] * weights[np.uint32(indices[j])]
            gradient = margin + bias - y[row] + ridges[i] * duals[i]
            if hinge and duals[i] == 0 and gradient * y[row] >= 0:
                continue
            worst = max(worst, abs(gradient))
            dual = duals[i] - gradient / curvature[i]
            if hinge and dual * y[row] < 0:
                dual = 0.0
            step = np.float32(dual - duals[i])
            duals[i] = dual
            bias += np.float64(step) * BIAS_SCALE
            for j in range(first, stop):
                feature = np.uint32(indices[j])
                weights[feature] += step * values[j] * scale[feature]
        if worst < TOLERANCE:
            break
    return weights, bias
