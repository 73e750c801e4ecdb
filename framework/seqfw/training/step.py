"""One update of the weights."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from seqfw.control import Tensors
from seqfw.data.ragged import Array
from seqfw.interfaces.batches import Batches, to_device
from seqfw.interfaces.head import Head
from seqfw.spec.train import TrainOptions
from seqfw.training.devices import has_bf16
from seqfw.training.optimizer import Optimizer
from seqfw.training.workers import Workers


class _Loss(nn.Module):
    """DistributedDataParallel wraps a `forward`, and a head's own is inference."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Any, carried: Tensors, progress: float) -> tuple[Tensor, Tensors]:
        return self.head.training_step(batch, carried, progress)


class Stepper:
    def __init__(self, head: Head, batches: Batches, options: TrainOptions, workers: Workers) -> None:
        self.batches, self.options, self.workers = batches, options, workers
        self.parameters = [weights for weights in head.parameters() if weights.requires_grad]
        self.device = self.parameters[0].device
        self.bf16 = options.precision == "bf16" or (options.precision == "auto" and has_bf16(self.device))
        self._emulated = self.bf16 and not has_bf16(self.device)
        self.carried: Tensors = ()
        self._loss: nn.Module = _Loss(head)
        if workers.count > 1:
            # Every worker has loaded the same weights and buffers.
            self._loss = DistributedDataParallel(
                self._loss,
                init_sync=False,
                forward_sync_buffers=False,
                find_unused_parameters=True,
                gradient_as_bucket_view=True,
            )
        self.optimizer = Optimizer(head, options, self.bf16)

    def gradients(self, rows: Array, number: int, progress: float) -> tuple[float, float]:
        """Computes the gradients of the `number`-th batch of training. Returns the loss and their norm."""
        # Seeding each step makes dropout the same after a break, with no generator state to store.
        seed = (self.options.seed * 1_000_003 + number) * self.workers.count + self.workers.rank
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        mine = rows[self.workers.rank :: self.workers.count]
        # Workers' gradients are averaged, so each weighs its loss by its share of the batch.
        share = self.batches.weight(mine) * self.workers.count / max(self.batches.weight(rows), 1)
        batch = to_device(self.batches.collate(mine if len(mine) else rows[:1]), self.device)
        for weights in self.parameters:
            weights.grad = None
        # oneDNN has no recurrent kernel for bf16 that the processor only emulates.
        with torch.backends.mkldnn.flags(False, allow_tf32=None) if self._emulated else nullcontext():
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                loss, carried = self._loss(batch, self.carried, progress)
            (loss * share).backward()
        self.carried = tuple(part.detach() for part in carried)
        gradients = [weights.grad for weights in self.parameters if weights.grad is not None]
        norm = float(nn.utils.get_total_norm(gradients, foreach=True))
        if self.options.clip and norm > self.options.clip:
            torch._foreach_mul_(gradients, self.options.clip / norm)
        return loss.item(), norm

    def update(self, progress: float) -> None:
        self.optimizer.step(self.options.rate_at(progress))

    def state(self) -> dict[str, Any]:
        """Every worker must call this."""
        carried = self.workers.gather({str(i): part.cpu() for i, part in enumerate(self.carried)})
        return {
            "optimizer": self.optimizer.state(),
            "carried": {str(rank): parts for rank, parts in enumerate(carried)},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.optimizer.restore(state["optimizer"])
        if len(state["carried"]) == self.workers.count:
            self.carried = to_device(tuple(state["carried"][str(self.workers.rank)].values()), self.device)
