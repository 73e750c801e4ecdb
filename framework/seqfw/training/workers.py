"""The processes that torchrun starts. Without torchrun there is one, and nothing here does any work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")

_PATIENCE = timedelta(days=7)
"""The others wait while the first worker validates, however long that is. torchrun ends them if it dies."""


@dataclass(frozen=True)
class Workers:
    rank: int = 0
    count: int = 1

    @property
    def chief(self) -> bool:
        """Only the chief reads and writes the run's changing files."""
        return self.rank == 0

    def agree(self, value: T) -> T:
        """The chief's value, on every worker."""
        box = [value]
        if self.count > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def gather(self, value: T) -> list[T]:
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values


@contextmanager
def joined(device: torch.device) -> Iterator[Workers]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Workers()
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Workers(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
