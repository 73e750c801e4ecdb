"""A calibrated one-against-rest linear SVM over sparse rows, with naive Bayes feature scaling.

The solver is dual coordinate descent for the squared hinge (Hsieh et al. 2008). The scaling is a
softened form of NB-SVM (Wang and Manning 2012). Both fold into one weight matrix.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from seqfw_plugins.compiled import kernel

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Csr = tuple[Ints, NDArray[np.int32], Floats]  # row starts, feature indices, values

SMOOTHING = 0.25  # added to each document count in the naive Bayes ratio
BIAS_SCALE = 0.1  # squared value of the constant feature
TOLERANCE = 0.1  # stop when no example's projected gradient is larger
MAX_EPOCHS = 30
FOLDS = 5
ENOUGH_HELD_OUT = 2000  # no more folds are run once this many rows have been scored
MAX_HELD_OUT = 20_000
PRIOR_SHARPNESS = 3.0  # the inverse temperature when held-out rows say nothing


@kernel
def _solve(
    x: Csr, rows: Ints, positive: NDArray[np.bool_], scale: Floats, cost: float, seed: int
) -> tuple[Floats, float]:
    """Fit one binary SVM on `rows`, as if feature j were multiplied by sqrt(scale[j]).

    The weights returned apply to the unscaled features. A scale of ones gives a plain SVM.
    """
    starts, indices, values = x
    np.random.seed(seed)  # numba's own generator, one for each thread
    weights = np.zeros(len(scale), np.float32)
    bias = 0.0
    ridge = 0.5 / cost
    duals = np.zeros(len(rows))
    curvature = np.full(len(rows), BIAS_SCALE + ridge)
    for i, row in enumerate(rows):
        for j in range(starts[row], starts[row + 1]):
            curvature[i] += values[j] * values[j] * scale[indices[j]]
    for _ in range(MAX_EPOCHS):
        worst = 0.0
        for i in np.random.permutation(len(rows)):
            row = rows[i]
            # Unsigned indices spare numba its check for negative ones.
            start, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
            margin = np.float32(0)
            for j in range(start, stop):
                margin += values[j] * weights[np.uint32(indices[j])]
            sign = 1.0 if positive[row] else -1.0
            gradient = sign * (margin + bias) - 1 + ridge * duals[i]
            if duals[i] == 0 and gradient >= 0:
                continue
            worst = max(worst, abs(gradient))
            dual = max(duals[i] - gradient / curvature[i], 0.0)
            step = np.float32(sign * (dual - duals[i]))
            duals[i] = dual
            bias += np.float64(step) * BIAS_SCALE
            for j in range(start, stop):
                feature = np.uint32(indices[j])
                weights[feature] += step * values[j] * scale[feature]
        if worst < TOLERANCE:
            break
    return weights, bias


@kernel
def _column_totals(x: Csr, rows: Ints, features: int) -> tuple[NDArray[np.float64], ...]:
    """Each feature's document count and sum of squares over `rows`."""
    starts, indices, values = x
    counts, squares = np.zeros(features), np.zeros(features)
    for row in rows:
        for j in range(starts[row], starts[row + 1]):
            counts[indices[j]] += 1
            squares[indices[j]] += values[j] * values[j]
    return counts, squares


@kernel
def _margins(x: Csr, rows: Ints, seen: NDArray[np.bool_], weights: Floats, bias: Floats) -> Floats:
    """Score held-out rows as new texts would be: normalised over the features `seen` in training."""
    starts, indices, values = x
    margins = np.zeros((len(rows), len(bias)), np.float32)
    for i, row in enumerate(rows):
        whole = known = 1e-12
        for j in range(starts[row], starts[row + 1]):
            whole += values[j] * values[j]
            known += values[j] * values[j] * seen[indices[j]]
            for label in range(len(bias)):
                margins[i, label] += values[j] * weights[indices[j], label]
        margins[i] *= np.sqrt(whole / known)
    return margins + bias


def _one_against_rest(
    x: Csr, y: Ints, rows: Ints, shape: tuple[int, int], cost: float, seed: int, threads: int
) -> tuple[Floats, Floats]:
    features, labels = shape
    weights, bias = np.zeros(shape, np.float32), np.zeros(labels, np.float32)
    counts, squares = _column_totals(x, rows, features)

    def fit_label(label: int) -> None:
        positive = y == label
        own = _column_totals(x, rows[positive[rows]], features)[0]
        inside, outside = own + SMOOTHING, counts - own + SMOOTHING
        ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside))
        # Keep the rows' mean squared norm, so that one cost suits every label and data set.
        total = (ratio * squares).sum()
        scale = ratio * (squares.sum() / total) if total > 1e-9 else np.ones(features)
        weights[:, label], bias[label] = _solve(x, rows, positive, scale.astype(np.float32), cost, seed)

    if labels == 2:  # the two problems mirror each other
        fit_label(1)
        weights[:, 0], bias[0] = -weights[:, 1], -bias[1]
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fit_label, range(labels)))
    return weights, bias


def _sharpness(margins: Floats, y: Ints) -> float:
    """The inverse temperature with the least log loss, under a weak log-normal prior."""
    margins = margins - margins.max(axis=1, keepdims=True)
    correct = margins[np.arange(len(y)), y].sum()
    low, high = 0.1, 30.0
    for _ in range(16):  # bisect on the sign of the derivative
        middle = (low * high) ** 0.5
        odds = np.exp(middle * margins)
        expected = ((odds * margins).sum(axis=1) / odds.sum(axis=1)).sum()
        slope = middle * (expected - correct) + 4 * np.log(middle / PRIOR_SHARPNESS)
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float((low * high) ** 0.5)


def solve_calibrated(
    x: Csr, y: Ints, rows: Ints, shape: tuple[int, int], cost: float, seed: int, threads: int
) -> tuple[Floats, Floats]:
    """Weights [features, labels] and bias [labels], fitted on `rows`: softmax(x @ weights + bias) is calibrated.

    Rows should have about unit norm and no repeated index. `y` holds integers in range(labels).
    The result does not depend on `threads`.
    """
    features, labels = shape
    # Stratified folds. A label's only example is never held out.
    order = np.random.default_rng(seed).permutation(rows)
    order = order[np.argsort(y[order], kind="stable")]
    order = order[np.bincount(y[rows])[y[order]] > 1]
    folds = max(FOLDS, len(order) // MAX_HELD_OUT)
    margins, truth = np.empty((0, labels), np.float32), y[:0]
    for fold in range(min(folds, len(order))):
        held = order[fold::folds]
        kept = np.setdiff1d(rows, held)
        seen = _column_totals(x, kept, features)[0] > 0
        model = _one_against_rest(x, y, kept, shape, cost, seed, threads)
        margins = np.concatenate([margins, _margins(x, held, seen, *model)])
        truth = np.concatenate([truth, y[held]])
        del model
        if len(truth) >= ENOUGH_HELD_OUT:
            break
    sharpness = _sharpness(margins, truth)
    weights, bias = _one_against_rest(x, y, rows, shape, cost, seed, threads)
    weights *= sharpness
    return weights, bias * sharpness
