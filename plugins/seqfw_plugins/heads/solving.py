"""Fits a head's output layer over sparse vectors with a solver."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from seqfw.data import Example
from seqfw.interfaces import Session, pack
from seqfw.layers import to_device
from seqfw.tasks import Scores
from seqfw_plugins.heads.whole_text import WholeTextHead
from seqfw_plugins.linear.problem import Csr, Ints, Problem, Solution

_BLOCK = 50_000
_CHUNK = 1 << 16


def fit_linear(head: WholeTextHead, session: Session, solver: Callable[[Problem], Solution]) -> Scores | None:
    """Learns the training examples and is scored. If the dev examples were held out, it then learns all."""
    held_out = session.data.dev if session.data.held_out else ()
    examples = [*session.data.train, *held_out]
    matrix, order = _matrix(head, examples, session)
    targets, (features, outputs) = head.targets(examples)[order], head.output.get_parameter("weight").shape

    start = None
    if session.inherited:
        start = Solution(*(head.output.get_parameter(name).detach().cpu().numpy().copy() for name in Solution._fields))

    def solve(rows: Ints) -> None:
        seed = session.options.seed
        solution = solver(
            Problem(matrix, targets, rows, features, outputs, head.options.cost, seed, session.threads, start)
        )
        head.output.load_state_dict({name: torch.from_numpy(part) for name, part in solution._asdict().items()})

    solve(np.flatnonzero(order < len(examples) - len(held_out)))
    scores = session.evaluate()
    session.progress(0.7 if held_out else 1)
    session.record(epoch=1, dev=scores.metrics if scores else {})
    if held_out:
        solve(np.arange(len(examples)))
        session.use_held_out()
    return scores


@torch.no_grad()
def _matrix(head: WholeTextHead, examples: Sequence[Example], session: Session) -> tuple[Csr, Ints]:
    """The examples' vectors, and the example that each row belongs to."""
    order, counts, device = [], [], next(head.parameters()).device
    indices, values = bytearray(), bytearray()  # they grow in place, where joining arrays would double them
    for first in range(0, len(examples), _BLOCK):
        block = examples[first : first + _BLOCK]
        columns = [head.stack.tokenize_all(example[name] for example in block) for name in head.texts]
        sizes = np.sum([column.characters.lengths for column in columns], 0)
        for rows in pack(np.argsort(sizes, kind="stable"), sizes, 4096, _CHUNK):
            features = head.features([to_device(column.batch(rows), device) for column in columns])
            index, value = (part.cpu().numpy() for part in features)
            kept = value != 0
            order.append(rows + first)
            counts.append(kept.sum(1))
            indices += index[kept].astype(np.int32).tobytes()
            values += value[kept].tobytes()
        session.progress(0.4 * min((first + _BLOCK) / len(examples), 1))
    starts = np.concatenate([[0], np.concatenate(counts).cumsum()])
    return (starts, np.frombuffer(indices, np.int32), np.frombuffer(values, np.float32)), np.concatenate(order)
