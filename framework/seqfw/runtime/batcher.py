"""Answers together the requests that arrive while the model is busy. A lone request does not wait."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from seqfw.tasks.answers import Answer, Row
from seqfw.tasks.predictor import MAX_ROWS, Arrays, Predictor

log = logging.getLogger(__name__)


@dataclass
class _Request:
    rows: list[Row]
    settings: Arrays
    answers: asyncio.Future[list[Answer] | None]


class Batcher:
    """The model runs in a thread, so that the event loop stays free. `note` is told each batch's size."""

    def __init__(self, model: Predictor, note: Callable[[int], None]) -> None:
        self._model, self._note = model, note
        self._waiting: deque[_Request] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def answer(self, rows: list[Row], settings: Arrays) -> list[Answer] | None:
        """None if the model failed on these rows, which is logged."""
        request = _Request(rows, settings, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await request.answers

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            size = len(batch[0].rows)
            while self._waiting and size < MAX_ROWS and self._waiting[0].settings == batch[0].settings:
                batch.append(self._waiting.popleft())
                size += len(batch[-1].rows)
            self._note(size)
            results = await asyncio.get_running_loop().run_in_executor(None, self._compute, batch)
            for request, answers in zip(batch, results, strict=True):
                if not request.answers.cancelled():
                    request.answers.set_result(answers)

    def _compute(self, batch: list[_Request]) -> list[list[Answer] | None]:
        try:
            answers = iter(self._model.answer([row for request in batch for row in request.rows], batch[0].settings))
        except Exception:
            if len(batch) > 1:  # each by itself, so that one bad request fails alone
                return [self._compute([request])[0] for request in batch]
            log.exception("The model failed on a request.")
            return [None]
        return [list(islice(answers, len(request.rows))) for request in batch]
