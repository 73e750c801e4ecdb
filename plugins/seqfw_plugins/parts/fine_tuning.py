"""A short run of gradient descent, for a head that does other work before or after it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from seqfw.data import Array
from seqfw.interfaces import TrainOptions


def run_steps(
    weights: Sequence[Tensor], loss: Callable[[Array], Tensor], batches: Sequence[Array], rate: float
) -> None:
    """It takes seconds, so it keeps no checkpoint."""
    optimizer = torch.optim.AdamW(weights, fused=True)
    schedule = TrainOptions(learning_rate=rate, warmup=0.1, decay=0.9)
    for number, rows in enumerate(batches):
        optimizer.zero_grad()
        with torch.enable_grad():
            loss(rows).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.param_groups[0]["lr"] = schedule.rate_at((number + 0.5) / len(batches))
        optimizer.step()
