"""The solvers, against scikit-learn's."""

import dataclasses

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from seqfw_plugins.parts.linear.calibration import log_loss, platt_scaling, sharpness, sigmoid
from seqfw_plugins.parts.linear.descent import BIAS_SCALE, coordinate_descent
from seqfw_plugins.parts.linear.problem import Problem, Solution
from seqfw_plugins.parts.linear.svm import solve_one_label


@pytest.mark.parametrize("hinge", [True, False], ids=["svm", "ridge"])
def test_coordinate_descent_finds_the_same_weights(hinge):
    generator = np.random.default_rng(0)
    x = sparse.random_array((400, 60), density=0.1, rng=generator, dtype=np.float32).tocsr()
    y = x @ generator.normal(size=60) + generator.normal(0.5, 0.5, 400)
    y, scale = (np.sign(y) if hinge else y).astype(np.float32), generator.uniform(0.5, 2, 60).astype(np.float32)
    rows = np.arange(300)
    weights, bias = coordinate_descent(
        (x.indptr.astype(np.int64), x.indices.astype(np.int32), x.data),
        y,
        rows,
        scale,
        np.full(300, 0.5, np.float32),
        hinge,
        0,
        (np.zeros(60, np.float32), 0.0),
    )

    roots = np.sqrt(np.r_[scale, BIAS_SCALE])
    peer = LinearSVC(C=0.5, fit_intercept=False, tol=1e-8) if hinge else Ridge(1 / (2 * 0.5), fit_intercept=False)
    expected = peer.fit(np.c_[x.toarray(), np.ones(400)][rows] * roots, y[rows]).coef_.ravel() * roots
    assert np.linalg.norm(np.r_[weights, bias] - expected) < 0.03 * np.linalg.norm(expected)


def test_rounding_leaves_a_byte_s_values_and_nearly_the_same_outputs():
    generator = np.random.default_rng(0)
    weight, x = generator.laplace(size=(5000, 3)).astype(np.float32), generator.random((50, 5000)) < 0.05
    rounded = Solution(weight.copy(), np.zeros(3, np.float32)).rounded().weight
    assert rounded.dtype == np.float32 and len(np.unique(rounded)) <= 255
    assert np.linalg.norm(x @ (rounded - weight)) < 0.02 * np.linalg.norm(x @ weight)


def test_calibration_recovers_the_odds_that_made_the_labels():
    generator = np.random.default_rng(0)
    margins = generator.normal(size=(20_000, 3)).astype(np.float32)
    assert sharpness(margins, (1.7 * margins + generator.gumbel(size=margins.shape)).argmax(1)) == pytest.approx(
        1.7, 0.03
    )
    y = generator.random(margins.shape) < sigmoid(margins * [1, 2, 5] - [0, 1, 4])
    for label, found in enumerate(zip(*platt_scaling(margins, y), strict=True)):
        peer = LogisticRegression(C=1e6).fit(margins[:, label, None], y[:, label])
        assert found == pytest.approx((peer.coef_.item(), peer.intercept_.item()), abs=0.1)


def test_cross_validation_chooses_the_naive_bayes_power_and_refits_with_it():
    generator = np.random.default_rng(0)
    x = sparse.random_array((600, 300), density=0.05, rng=generator, dtype=np.float32).tocsr()
    y = (x @ generator.normal(size=(300, 3))).argmax(1)
    problem = Problem((x.indptr.astype(np.int64), x.indices.astype(np.int32), x.data), y, np.arange(600), 300, 3, 1.0)
    (plain, rows, good), (_, _, poor) = (solve_one_label(problem, [power]) for power in (0, 4))
    assert log_loss(good, y[rows]) < log_loss(poor, y[rows])
    for powers in ([0, 4], [4, 0]):
        np.testing.assert_array_equal(solve_one_label(problem, powers)[0].weight, plain.weight)


def test_a_row_is_never_judged_by_its_own_copy():
    x = sparse.random_array((60, 300), density=0.05, rng=np.random.default_rng(0), dtype=np.float32).tocsr()
    x, y = x[[*range(60), *range(10)]], np.arange(70) % 2
    problem = Problem((x.indptr.astype(np.int64), x.indices.astype(np.int32), x.data), y, np.arange(70), 300, 2, 1.0)
    _, rows, logits = solve_one_label(dataclasses.replace(problem, groups=np.arange(70) % 60))
    assert sorted(rows) == list(range(70)) and (logits.argmax(1) == y[rows])[rows % 60 < 10].mean() < 0.8
