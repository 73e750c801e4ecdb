"""Answers together the requests that arrive while the model is busy. A lone request does not wait."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from onnxruntime import RunOptions

from seqfw.prediction.file import RUN_OPTIONS
from seqfw.prediction.predictor import MAX_CELLS, MAX_ROWS

MAX_WORK = 4 * MAX_CELLS
"""A batch, and a part of a request, ends with what takes it to this much work."""


@dataclass
class Job:
    compute: Callable[[list[Any]], list[Any]]
    """Gives a result for each of `inputs`."""
    inputs: list[Any]
    work: int
    batch_key: Any = None
    """Jobs with equal keys may be computed together. With None, it runs alone."""
    result: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)
    """The job stops when this is cancelled or given an exception."""

    def joins(self, other: "Job") -> bool:
        return self.batch_key is not None and self.batch_key == other.batch_key


class Batcher:
    """A queue with a thread of its own, so that the event loop stays free. `note` is told each batch's size."""

    def __init__(self, note: Callable[[int], None]) -> None:
        self._note, self._thread = note, ThreadPoolExecutor(1)
        self._waiting: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def run(self, job: Job) -> list[Any]:
        self._waiting.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        try:
            return await job.result
        except BaseException:
            self._waiting = deque(other for other in self._waiting if other is not job)
            raise

    async def _work(self) -> None:
        while self._waiting:
            if batch := [job for job in self._next_batch() if not job.result.done()]:
                self._note(sum(len(job.inputs) for job in batch))
                await self._compute(batch)

    def _next_batch(self) -> list[Job]:
        batch = [first := self._waiting.popleft()]
        size, work = len(first.inputs), first.work
        while self._waiting and size < MAX_ROWS and work < MAX_WORK and self._waiting[0].joins(first):
            batch.append(job := self._waiting.popleft())
            size, work = size + len(job.inputs), work + job.work
        return batch

    async def _compute(self, batch: list[Job]) -> None:
        options = RunOptions()

        def stop_if_unwanted(_: object) -> None:
            options.terminate = all(job.result.done() for job in batch)

        def compute() -> list[Any]:
            RUN_OPTIONS.set(options)
            return batch[0].compute([item for job in batch for item in job.inputs])

        for job in batch:
            job.result.add_done_callback(stop_if_unwanted)
        try:
            results = iter(await asyncio.get_running_loop().run_in_executor(self._thread, compute))
        except Exception as error:
            for job in (job for job in batch if not job.result.done()):
                if len(batch) == 1:
                    job.result.set_exception(error)
                else:  # each by itself, so that one bad request fails alone
                    await self._compute([job])
            return
        for job in batch:
            found = list(islice(results, len(job.inputs)))
            job.result.remove_done_callback(stop_if_unwanted)
            if not job.result.done():
                job.result.set_result(found)
