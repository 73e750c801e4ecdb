"""Fits the output layer of a classifier over sparse vectors with the SVM solver."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from seqfw.data import Example
from seqfw.interfaces import Session
from seqfw.layers import TextStack, to_device
from seqfw.tasks import Scores
from seqfw_plugins.heads.classify.svm import Csr, Ints, solve_calibrated

_BLOCK = 50_000


def fit_linear(
    stack: TextStack, layer: Any, examples: Sequence[Example], targets: Ints, cost: float, session: Session
) -> Scores | None:
    """`examples` are those for training, and then any that were held out."""
    matrix, order = _matrix(stack, examples, session)
    held = len(session.data.dev) if session.data.held_out else 0

    def solve(rows: Ints) -> None:
        shape, seed = tuple(layer.weight.shape), session.options.seed
        weights, bias = solve_calibrated(matrix, targets[order], rows, shape, cost, seed, session.threads)
        layer.load_state_dict({"weight": torch.from_numpy(weights), "bias": torch.from_numpy(bias)})

    solve(np.flatnonzero(order < len(examples) - held))
    scores = session.evaluate()
    session.progress(0.7 if held else 1)
    session.record(epoch=1, dev=scores.metrics if scores else {})
    if held:
        solve(np.arange(len(examples)))
        session.use_held_out()
    return scores


def _matrix(stack: TextStack, examples: Sequence[Example], session: Session) -> tuple[Csr, Ints]:
    """The texts' vectors, and the example that each row belongs to."""
    order, counts, device = [], [], next(stack.buffers()).device
    indices, values = bytearray(), bytearray()  # they grow in place, where joining arrays would double them
    for first in range(0, len(examples), _BLOCK):
        for rows, tokens in stack.tokenize_all(e["text"] for e in examples[first : first + _BLOCK]).chunks():
            with torch.no_grad():
                index, value = (part.cpu().numpy() for part in stack(to_device(tokens, device)))
            kept = value != 0
            order.append(rows + first)
            counts.append(kept.sum(1))
            indices += index[kept].astype(np.int32).tobytes()
            values += value[kept].tobytes()
        session.progress(0.4 * min((first + _BLOCK) / len(examples), 1))
    starts = np.concatenate([[0], np.concatenate(counts).cumsum()])
    return (starts, np.frombuffer(indices, np.int32), np.frombuffer(values, np.float32)), np.concatenate(order)
