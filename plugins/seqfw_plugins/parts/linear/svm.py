"""Calibrated one-against-rest linear SVMs over sparse rows, with naive Bayes feature scaling.

The scaling is a softened form of NB-SVM (Wang and Manning 2012), and folds into the weights.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqfw.data import grouped_folds
from seqfw_plugins.parts.compiled import cached_kernel
from seqfw_plugins.parts.linear.calibration import PRIOR_SHARPNESS, log_loss, platt_scaling, sharpness, sigmoid
from seqfw_plugins.parts.linear.descent import coordinate_descent
from seqfw_plugins.parts.linear.problem import Csr, Floats, Ints, Places, Problem, Solution
from seqfw_plugins.parts.linear.pruning import keep_strongest

SMOOTHING = 0.25  # added to each document count in the naive Bayes ratio
FOLDS = 5
MAX_HELD_OUT = 20_000
ENOUGH_FOR_A_TEMPERATURE = 2000
ENOUGH_FOR_THRESHOLDS = 25_000
"""No more folds are run once this many rows have been scored."""
_MANY_LABELS, _HARD_ROWS = 500, 400
"""With more labels than the first, each learns from about twice the second's number of other labels' rows."""
_AT_ONCE = 32
"""Labels whose whole weights are in memory together."""

Positives = Callable[[int], NDArray[np.bool_]]
"""For a label: whether each row has it."""


def solve_one_label(problem: Problem, powers: Sequence[float] = (1.0,)) -> tuple[Solution, Ints, Floats]:
    """`y` holds integers in range(outputs). The softmax of the solution's outputs is calibrated.

    Of the `powers` of the naive Bayes scale, the one with the least held-out loss is used. Also returns some rows, and
    their logits under models that did not learn them.
    """
    y = problem.y
    # A label's only text is never held out.
    labels, groups = np.unique(np.c_[y[problem.rows], problem.groups_of(problem.rows)], axis=0).T
    alone = groups[np.bincount(labels)[labels] == 1]
    scored = problem.rows[~np.isin(problem.groups_of(problem.rows), alone)]

    def fit(power: float, rows: Ints) -> Solution:
        if problem.outputs > 2:
            return _one_against_rest(problem, rows, lambda label: y == label, range(problem.outputs), power)
        # The first label's problem mirrors the second's.
        weight, bias, _ = _one_against_rest(problem, rows, lambda _: y == 1, [1], power)
        weight[:, 0], bias[0] = -weight[:, 1], -bias[1]
        return Solution(weight, bias)

    if not problem.is_last:
        no_logits = np.empty((0, problem.outputs), np.float32)
        return fit(powers[0], problem.rows).times(PRIOR_SHARPNESS), scored[:0], no_logits
    factors, logits = {}, {}
    for power in powers:
        held_out, margins = _cross_validated(problem, partial(fit, power), scored, ENOUGH_FOR_A_TEMPERATURE, y[scored])
        factors[power] = sharpness(margins, y[held_out])
        logits[power] = margins * factors[power]
    best = min(powers, key=lambda power: log_loss(logits[power], y[held_out]))
    return fit(best, problem.rows).times(factors[best]), held_out, logits[best]


def solve_each_label(problem: Problem) -> tuple[Solution, Ints, Floats]:
    """`y` is boolean [rows, outputs]. The sigmoids of the solution's outputs are calibrated.

    Also returns some rows, and their probabilities under models that did not learn them.
    """

    def fit(rows: Ints) -> Solution:
        return _one_against_rest(problem, rows, lambda label: problem.y[:, label], range(problem.outputs))

    if not problem.is_last:
        return fit(problem.rows).times(PRIOR_SHARPNESS), problem.rows[:0], np.empty((0, problem.outputs), np.float32)
    held_out, margins = _cross_validated(problem, fit, problem.rows, ENOUGH_FOR_THRESHOLDS)
    slopes, intercepts = platt_scaling(margins, problem.y[held_out])
    weight, bias, places = fit(problem.rows)
    weight *= slopes if places is None else slopes[places]
    return Solution(weight, bias * slopes + intercepts, places), held_out, sigmoid(margins * slopes + intercepts)


def _cross_validated(
    problem: Problem, fit: Callable[[Ints], Solution], rows: Ints, enough: int, strata: Ints | None = None
) -> tuple[Ints, Floats]:
    """Some of the `rows`, and their margins under models that were fitted without them."""
    count = max(FOLDS, len(rows) // MAX_HELD_OUT)
    held_out, margins = rows[:0], np.empty((0, problem.outputs), np.float32)
    for fold in grouped_folds(problem.groups_of(rows), count, problem.seed, strata):
        held = rows[fold]
        kept = np.setdiff1d(problem.rows, held)
        seen = _column_totals(problem.x, kept, problem.features)[0] > 0
        weight, bias, places = fit(kept)
        places = np.broadcast_to(np.arange(len(bias), dtype=np.int32), weight.shape) if places is None else places
        margins = np.concatenate([margins, _margins(problem.x, held, seen, weight, bias, places)])
        held_out = np.concatenate([held_out, held])
        if len(held_out) >= enough:
            break
    return held_out, margins


def _one_against_rest(
    problem: Problem, rows: Ints, positives: Positives, labels: Sequence[int], power: float = 1.0
) -> Solution:
    x, features = problem.x, problem.features
    weights = np.zeros((features, problem.kept or problem.outputs), np.float32)
    bias, weakest = np.zeros(problem.outputs, np.float32), np.zeros(features, np.float32)
    places = np.zeros(weights.shape, np.int32) if problem.kept else None
    counts, squares = (totals.astype(np.float32) for totals in _column_totals(x, rows, features))

    def fit_label(label: int) -> tuple[Floats, float]:
        positive = positives(label)
        own = _column_totals(x, rows[positive[rows]], features)[0]
        inside, outside = own + SMOOTHING, counts - own + SMOOTHING
        ratio = np.abs(np.log(inside / inside.sum() * outside.sum() / outside)) ** power
        # Keep the rows' mean squared norm, so that one cost suits every label and data set.
        total = (ratio * squares).sum()
        scale = (ratio * (squares.sum() / total) if total > 1e-9 else np.ones(features)).astype(np.float32)
        start = problem.start_of(label, 1 / PRIOR_SHARPNESS)  # calibration had multiplied them by about that
        signs = np.where(positive, np.float32(1), np.float32(-1))
        learnt = _hardest(problem, rows, positive[rows], own / (counts + 1)) if problem.outputs > _MANY_LABELS else rows
        return coordinate_descent(x, signs, learnt, scale, problem.costs(learnt), True, problem.seed, start)

    with ThreadPoolExecutor(problem.threads) as pool:
        for first in range(0, len(labels), _AT_ONCE):
            some = labels[first : first + _AT_ONCE]
            for label, (column, intercept) in zip(some, pool.map(fit_label, some), strict=True):
                bias[label] = intercept
                if places is None:
                    weights[:, label] = column
                else:
                    keep_strongest(column, label, weights, places, weakest)
            problem.report(len(some) / len(labels))
    return Solution(weights, bias, places)


def _hardest(problem: Problem, rows: Ints, positive: NDArray[np.bool_], shares: Floats) -> Ints:
    """A label's own rows, the others that are most like them, and a sample of the rest. `shares` says how much of
    each feature's count is the label's."""
    count = _HARD_ROWS + 10 * int(positive.sum())
    if 2 * count >= len(rows):
        return rows
    similarity = _products(problem.x, rows, shares)
    chosen = positive | (similarity > np.partition(similarity, -count)[-count])
    chosen[:: len(rows) // count] = True
    return rows[np.flatnonzero(chosen)]


@cached_kernel
def _products(x: Csr, rows: Ints, weights: Floats) -> Floats:
    starts, indices, values = x
    sums = np.zeros(len(rows), np.float32)
    for i, row in enumerate(rows):
        for j in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums[i] += values[j] * weights[np.uint32(indices[j])]
    return sums


@cached_kernel
def _column_totals(x: Csr, rows: Ints, features: int) -> tuple[Floats, NDArray[np.float64]]:
    """Each feature's document count and sum of squares over `rows`."""
    starts, indices, values = x
    counts, squares = np.zeros(features, np.float32), np.zeros(features)
    for row in rows:
        for j in range(starts[row], starts[row + 1]):
            counts[indices[j]] += 1
            squares[indices[j]] += values[j] * values[j]
    return counts, squares


@cached_kernel
def _margins(x: Csr, rows: Ints, seen: NDArray[np.bool_], weights: Floats, bias: Floats, places: Places) -> Floats:
    """Score held-out rows as new texts would be: normalised over the features `seen` in training."""
    starts, indices, values = x
    margins = np.zeros((len(rows), len(bias)), np.float32)
    for i, row in enumerate(rows):
        whole = known = 1e-12
        for j in range(starts[row], starts[row + 1]):
            whole += values[j] * values[j]
            known += values[j] * values[j] * seen[indices[j]]
            for k in range(weights.shape[1]):
                margins[i, places[indices[j], k]] += values[j] * weights[indices[j], k]
        margins[i] *= np.sqrt(whole / known)
    return margins + bias
