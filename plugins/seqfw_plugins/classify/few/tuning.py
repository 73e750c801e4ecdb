"""A short fine-tune of a sentence encoder, which draws each example towards its label's centre.

SetFit does the same with pairs of examples. A centre stands for all of a label's pairs at once.
"""

import math

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from seqfw.data import Array
from seqfw.interfaces import Session, pack
from seqfw.layers import TextStack, to_device
from seqfw_plugins.parts.fine_tuning import run_steps

_MOST_PIECES, _BATCH_PIECES = 128, 640
"""Of a text, and of a batch. They bound a step's time, however long the texts are."""
_MOST_EPOCHS = 5


def fine_tune(
    stack: TextStack, texts: list[str], labels: Tensor, vectors: Tensor, steps: int, rate: float, session: Session
) -> None:
    """`labels` index the texts' labels, and `vectors` are the texts' present ones."""
    pieces, device = stack.tokenize_all(texts), next(stack.parameters()).device
    batches = _plan(pieces.lengths.clip(max=_MOST_PIECES), np.random.default_rng(session.options.seed))[:steps]
    sums = functional.one_hot(labels).T.float() @ (vectors - vectors.mean(0))
    centres = nn.Parameter(functional.normalize(sums, dim=1).to(device))
    sharpness = max(2 * math.log(len(centres)), 3)  # more labels need wider margins, for the same certainty
    weights = [centres, *(part for part in stack.parameters() if part.requires_grad)]
    done = iter(np.linspace(0.2, 0.8, len(batches)).tolist())

    def loss(rows: Array) -> Tensor:
        session.progress(next(done))
        found = stack(to_device(pieces.batch(rows).head(_MOST_PIECES), device))
        cosines = functional.normalize(found, dim=1) @ functional.normalize(centres, dim=1).T
        return functional.cross_entropy(sharpness * cosines, labels[rows].to(device))

    run_steps(weights, loss, batches, rate)


def _plan(lengths: Array, generator: np.random.Generator) -> list[Array]:
    size = int(np.clip(len(lengths) // 12, 8, 32))
    batches = []
    for _ in range(_MOST_EPOCHS):
        order = np.argsort(lengths * generator.uniform(0.75, 1.25, len(lengths)))
        epoch = list(pack(order, lengths, size, _BATCH_PIECES))
        batches += [epoch[index] for index in generator.permutation(len(epoch))]
    return batches
