"""Fits a head's output layer over sparse vectors with a solver.

Data that is too large for memory is dealt into shards. Each is solved from where the one before ended, which is one
pass of block minimisation (Yu et al. 2010). The last starts from the mean of those solutions, and is calibrated.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch

from seqfw.data import hold, text_key
from seqfw.interfaces import Column, Session, pack
from seqfw.layers import Tokenized, to_device
from seqfw.tasks import Scores
from seqfw_plugins.parts.linear.problem import Csr, Ints, Problem, Solution
from seqfw_plugins.parts.whole_text import WholeTextHead

SHARD = 20_000_000
"""The most characters that are solved at once. Each gives about three entries of 8 bytes."""
_LAST_COST = 0.25
"""Multiplies the cost in the last shard, which would otherwise count for much more than the others."""
_CHUNK = 1 << 16


@dataclasses.dataclass
class _Progress:
    """A solver does not know how many fits it will need, so a stage's share only comes near to its end."""

    session: Session
    stages: int
    ended: int = 0
    work: float = 0.0

    def add(self, work: float) -> None:
        self.work += work
        self.session.progress((self.ended + self.work / (self.work + 1.5)) / self.stages)

    def end_stage(self) -> None:
        self.ended, self.work = self.ended + 1, 0.0
        self.add(0)


def fit_linear(head: WholeTextHead, session: Session, solver: Callable[[Problem], Solution]) -> Scores | None:
    """Learns the training examples and is scored. If the dev examples were held out, it then learns all."""
    held_out = session.data.dev if session.data.held_out else ()
    examples = hold(chain(session.data.train, held_out))
    columns = [head.stack.tokenize_all(Column(examples, (name,))) for name in head.texts]
    targets, learnt = head.targets(examples), len(examples) - len(held_out)
    groups = np.fromiter((text_key([head.task.group(example)]) for example in examples), np.int64)
    count = math.ceil(sum(len(column.folded) for column in columns) / SHARD)
    *earlier, last = np.array_split(np.random.default_rng(session.options.seed).permutation(learnt), count)

    features, outputs = (len(head.output.get_parameter(name)) for name in ("weight", "bias"))
    progress = _Progress(session, stages=count + bool(held_out))

    def problem_of(rows: Ints, start: Solution | None) -> tuple[Problem, Ints]:
        matrix, order = _matrix(head, columns, np.sort(rows), progress.add)
        cost, seed, everything = head.options.cost, session.options.seed, np.arange(len(order))
        problem = Problem(matrix, targets[order], everything, features, outputs, cost, seed, session.threads, start)
        return dataclasses.replace(problem, groups=groups[order], kept=head.kept, report=progress.add), order

    start = mean = _weights(head) if session.inherited else None
    for number, rows in enumerate(earlier):
        start = solver(dataclasses.replace(problem_of(rows, start)[0], is_last=False))
        mean = _running_mean(mean, start, number)
        progress.end_stage()
    problem, order = problem_of(np.r_[last, learnt : len(examples)], mean)
    problem = dataclasses.replace(problem, cost=problem.cost * (_LAST_COST if earlier else 1))

    _adopt(head, solver(dataclasses.replace(problem, rows=np.flatnonzero(order < learnt))))
    scores = session.evaluate()
    progress.end_stage()
    session.record(dev=scores.metrics if scores else {})
    if held_out:
        _adopt(head, solver(problem))
        session.use_held_out()
    return scores


def _weights(head: WholeTextHead) -> Solution:
    return Solution(**{name: part.cpu().numpy().copy() for name, part in head.output.state_dict().items()})


def _adopt(head: WholeTextHead, solution: Solution) -> None:
    if head.is_rounded:
        solution = solution.rounded()
    parts = {name: torch.from_numpy(part) for name, part in solution._asdict().items() if part is not None}
    head.output.load_state_dict(parts)


def _running_mean(mean: Solution | None, latest: Solution, number: int) -> Solution:
    """Later solutions weigh more. Pruned ones keep different outputs, so of those the latest stands."""
    if mean is None or latest.places is not None:
        return latest
    share = np.float32(2 / (number + 2))
    return Solution(mean.weight + share * (latest.weight - mean.weight), mean.bias + share * (latest.bias - mean.bias))


@torch.no_grad()
def _matrix(
    head: WholeTextHead, columns: Sequence[Tokenized], rows: Ints, report: Callable[[float], None]
) -> tuple[Csr, Ints]:
    """The vectors of the examples at `rows`, and those rows in the matrix's order."""
    sizes, device = np.sum([column.characters.lengths for column in columns], 0), next(head.parameters()).device
    order, counts = rows[np.argsort(sizes[rows], kind="stable")], []
    indices, values = bytearray(), bytearray()  # they grow in place, where joining arrays would double them
    chunks = list(pack(order, sizes, 1024, _CHUNK))
    for chunk in chunks:
        features = head.features([to_device(column.batch(chunk), device) for column in columns])
        index, value = (part.cpu().numpy() for part in features)
        kept = value != 0
        counts.append(kept.sum(1))
        indices += index[kept].astype(np.int32).tobytes()
        values += value[kept].tobytes()
        report(1 / len(chunks))
    starts = np.concatenate([[0], np.concatenate(counts).cumsum()])
    return (starts, np.frombuffer(indices, np.int32), np.frombuffer(values, np.float32)), order
