"""Answers together the requests that arrive while the model is busy. A lone request does not wait."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from seqfw.tasks.answers import Row
from seqfw.tasks.predictor import MAX_ROWS, Arrays, Predictor

log = logging.getLogger(__name__)

_PATIENCE = 0.02
"""After waiting this many seconds, a request is asked whether its client is still there."""


@dataclass
class Job:
    model: Predictor
    rows: list[Row]
    settings: Arrays
    is_gone: Callable[[], Awaitable[bool]]
    raw: bool = False
    """The result is the model's own outputs, and not answers. Such a job runs alone."""
    came: float = field(default_factory=time.monotonic)
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future)

    def joins(self, other: "Job") -> bool:
        return self.model is other.model and self.settings == other.settings and not (self.raw or other.raw)


class Batcher:
    """The model runs in a thread, so that the event loop stays free. `note` is told each batch's size."""

    def __init__(self, note: Callable[[int], None], most_rows: int = MAX_ROWS) -> None:
        self._note, self._most_rows = note, most_rows
        self._waiting: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def run(self, job: Job) -> Any:
        """None if the client has gone; or if the model failed, which is logged."""
        self._waiting.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await job.result

    async def _work(self) -> None:
        while self._waiting:
            if batch := await self._next_batch():
                self._note(sum(len(job.rows) for job in batch))
                results = await asyncio.get_running_loop().run_in_executor(None, _compute, batch)
                for job, result in zip(batch, results, strict=True):
                    if not job.result.done():
                        job.result.set_result(result)

    async def _next_batch(self) -> list[Job]:
        batch: list[Job] = []
        size = 0
        while self._waiting and size < self._most_rows and (not batch or self._waiting[0].joins(batch[0])):
            job = self._waiting.popleft()
            if job.result.done() or (time.monotonic() - job.came > _PATIENCE and await job.is_gone()):
                if not job.result.done():
                    job.result.set_result(None)
                continue
            batch.append(job)
            size += len(job.rows)
        return batch


def _compute(batch: list[Job]) -> list[Any]:
    first = batch[0]
    try:
        if first.raw:
            return [first.model.compute(first.rows, first.settings)]
        answers = iter(first.model.answer([row for job in batch for row in job.rows], first.settings))
    except Exception:
        if len(batch) > 1:  # each by itself, so that one bad request fails alone
            return [_compute([job])[0] for job in batch]
        log.exception("The model failed on a request.")
        return [None]
    return [list(islice(answers, len(job.rows))) for job in batch]
