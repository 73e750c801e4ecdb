"""Each compiled kernel against autograd, on the loss as it is defined."""

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid
from torch.testing import assert_close

import toys
from seqfw.interfaces import Stream
from seqfw_plugins.vectors.objectives.cooccurrence import CELL, cooccurrences
from seqfw_plugins.vectors.objectives.sampling import windows_within

DIM, RATE = 16, 0.1


def randomised(table):
    objective = toys.component("objective", table, torch.full((12,), 10), DIM)
    for weights in objective.parameters():
        weights.data.uniform_(0.1, 0.4)
    return objective


@pytest.mark.parametrize("table", ["skipgram", "cbow", {"type": "cbow", "positions": True}], ids=str)
def test_one_update_equals_autograds(table):
    objective = randomised(table)
    # Only the middle word has a window. Skip-gram takes a step for each pair, so it gets one neighbour.
    context = [0] if table == "skipgram" else [0, 2]
    words, negatives = np.array([0, 1, 2], np.int32), np.tile(np.arange(5, 10, dtype=np.int32), (3, 1))
    windows = np.array([[0, 0], [0, max(context[-1], 1)], [2, 2]])
    factors = objective.places[[4, 6]] if isinstance(table, dict) else 1
    h = (objective.inputs[context] * factors).mean(0)
    loss = -logsigmoid(objective.outputs[1] @ h) - logsigmoid(-objective.outputs[5:10] @ h).sum()
    loss.backward()
    objective.inputs.grad *= len(context)  # as in word2vec, each word takes the mean's whole step
    expected = {name: w.detach() - RATE * w.grad for name, w in objective.named_parameters() if w.grad is not None}
    assert objective.update(words, windows, negatives, RATE) == (pytest.approx(loss.item(), rel=0.01), 1)
    assert_close({name: objective.get_parameter(name).detach() for name in expected}, expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize("count", [3.0, 40.0])
def test_one_glove_update_equals_autograds(count):
    objective = randomised("glove")
    objective.rows.data[:, :, -2:] = 1
    word, context = objective.rows[0, 2], objective.rows[1, 5]
    error = word[:DIM] @ context[:DIM] + word[DIM] + context[DIM] - np.log(count)
    loss = min(1, (count / 10) ** 0.75) * error**2
    (loss / 2).backward()
    expected = objective.rows.detach() - RATE * objective.rows.grad
    assert objective.update(np.array([(2, 5, count)], CELL), RATE)[0] == pytest.approx(loss.item(), rel=1e-4)
    assert_close(objective.rows.detach()[:, :, :-2], expected[:, :, :-2])


def test_cooccurrences_are_weighted_by_distance_and_stop_at_line_ends():
    cells = cooccurrences(np.array([0, 1, Stream.RARE, 2, 0, Stream.LINE_END, 1, 2], np.int32), 3, window=2, threads=2)
    counts = {(0, 1): 1.5, (0, 2): 1.5, (1, 2): 2}
    assert {(a, b): count for a, b, count in cells.tolist()} == counts | {(b, a): n for (a, b), n in counts.items()}


def test_a_window_stays_on_its_line():
    windows = windows_within(np.array([0, 0, 0, 2, 2]), np.array([5, 1, 1, 2, 2]))
    assert windows.tolist() == [[0, 2], [0, 2], [1, 2], [3, 4], [3, 4]]
