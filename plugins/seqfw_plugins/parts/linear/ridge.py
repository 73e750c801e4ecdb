"""Ridge regression over sparse rows."""

import numpy as np

from seqfw_plugins.parts.linear.descent import coordinate_descent
from seqfw_plugins.parts.linear.problem import Problem, Solution


def solve_ridge(problem: Problem) -> Solution:
    """`y` is [rows], of about unit variance."""
    unscaled = np.ones(problem.features, np.float32)
    costs, start = problem.costs(problem.rows), problem.start_of(0)
    weights, bias = coordinate_descent(problem.x, problem.y, problem.rows, unscaled, costs, False, problem.seed, start)
    return Solution(weights[:, None], np.array([bias], np.float32))
