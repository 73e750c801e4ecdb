"""Turns margins into probabilities, given rows that the model did not learn."""

import numpy as np

from seqfw.data import Array
from seqfw_plugins.parts.linear.problem import Floats, Ints

PRIOR_SHARPNESS = 3.0  # what margins are multiplied by when held-out rows say nothing


def sharpness(margins: Floats, y: Ints) -> float:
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


def log_loss(logits: Floats, y: Ints) -> float:
    """Summed over the rows."""
    return float((np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y]).sum())


def platt_scaling(margins: Floats, y: Array) -> tuple[Floats, Floats]:
    """For each label, the slope and intercept of the sigmoid with the least log loss, under a weak normal prior."""
    prior = np.array([PRIOR_SHARPNESS, 0])
    fitted = np.tile(prior, (margins.shape[1], 1))
    for label, parameters in enumerate(fitted):
        x = np.c_[margins[:, label], np.ones(len(margins))]
        for _ in range(30):  # Newton's method, with bounded steps
            probabilities = sigmoid(x @ parameters)
            gradient = x.T @ (probabilities - y[:, label]) + parameters - prior
            step = np.linalg.solve((x.T * probabilities * (1 - probabilities)) @ x + np.eye(2), gradient)
            parameters -= step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-4:
                break
    return fitted[:, 0].clip(min=0.1).astype(np.float32), fitted[:, 1].astype(np.float32)


def sigmoid(x: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-x.clip(-60, 60)))
    return probabilities
