"""The path that every request for work takes: it is limited, costed, queued, and stopped if its client goes."""

import asyncio
import logging
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import prometheus_client as prometheus
from fastapi import Request, Response

from seqfw.errors import SeqfwError, suggest
from seqfw.prediction.answers import Row
from seqfw.prediction.description import Description
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.serving.batcher import MAX_WORK, Batcher, Job
from seqfw.serving.bodies import Refusal, as_json, read_body

log = logging.getLogger("uvicorn.error")  # the command's own log has no tracebacks, and says each thing once

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_TOKEN = 10
"""The work of generating a token. That of reading a character, or a number of a series, is 1."""
_SIZES = (500, 5000, 50_000)
"""The amounts of work that divide the queues."""
_PATIENCE = 0.05
"""Seconds between looks at whether a client is still there."""
_GONE = "The client has gone."


@dataclass(frozen=True)
class Limits:
    max_bytes: int
    max_inputs: int
    max_queue: int


class Service:
    """A request waits only behind those of about its own size. The largest share one queue, whatever their model."""

    def __init__(self, models: Mapping[str, Predictor], limits: Limits) -> None:
        self.models, self.limits = models, limits
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self._requests = prometheus.Counter("seqfw_requests", "Requests for answers.", ["status"], registry=registry)
        self._seconds = prometheus.Histogram(
            "seqfw_request_seconds", "Time to answer.", buckets=_SECONDS, registry=registry
        )
        sizes = prometheus.Histogram(
            "seqfw_batch_inputs", "Inputs that were answered together.", buckets=(1, 4, 16, 64, 1024), registry=registry
        )
        self._pending: dict[asyncio.Future[list[Any]], Request] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._queues: dict[tuple[str | None, int], Batcher] = defaultdict(partial(Batcher, sizes.observe))
        gauge = prometheus.Gauge("seqfw_queue_requests", "Requests that wait.", registry=registry)
        gauge.set_function(lambda: sum(queue.waiting for queue in self._queues.values()))

    def name(self, wanted: str | None) -> str:
        """With none, that of the first model."""
        if wanted is not None and wanted not in self.models:
            raise Refusal(404, f"There is no model '{wanted[:80]}'. {suggest(wanted[:80], self.models)}")
        return next(iter(self.models)) if wanted is None else wanted

    def route(
        self, reply: Callable[[Request, bytes, "Service"], Awaitable[Response]], refuse: Callable[[Refusal], Any]
    ) -> Callable[[Request], Awaitable[Response]]:
        """`reply` is given the request's body. `refuse` gives that of an error, as the route's protocol writes one."""

        async def respond(request: Request) -> Response:
            began = time.perf_counter()
            try:
                response = await reply(request, await read_body(request, self.limits.max_bytes), self)
            except Refusal as refusal:
                response = as_json(refuse(refusal), refusal.status)
            except Exception:
                log.exception(f"A request to {request.scope['path']!r} failed.")
                failure = Refusal(500, "The server failed on these inputs. Its log has the cause.")
                response = as_json(refuse(failure), failure.status)
            self._requests.labels(response.status_code).inc()
            self._seconds.observe(time.perf_counter() - began)
            return response

        respond.__name__, respond.__doc__ = reply.__name__.lstrip("_"), reply.__doc__  # for OpenAPI
        return respond

    def check_count(self, inputs: int) -> None:
        if inputs > (limit := self.limits.max_inputs):
            raise Refusal(413, f"There are {inputs:,} inputs, past the limit --max-inputs = {limit:,}.")

    async def results(
        self,
        request: Request,
        name: str,
        model: Predictor,
        inputs: Sequence[Any],
        settings: Mapping[str, Any],
        raw: bool = False,
    ) -> list[Any]:
        """For each input, its answer; or, if `raw`, the file's own outputs."""
        self.check_count(len(inputs))
        try:
            rows = [model.check(item, f"Input {number}") for number, item in enumerate(inputs, 1)]
            arrays = model.check_settings(settings)
        except SeqfwError as error:
            raise Refusal(422, str(error)) from None
        compute = partial(model.outputs if raw else model.answer, settings=arrays)
        key = None if raw else (model, arrays)  # the padding of raw outputs would show how long others' inputs are
        parts = _parts(rows, _generated_tokens(model.description, arrays))
        return await self.run(request, name, [Job(compute, part, work, key) for part, work in parts])

    async def run(self, request: Request, name: str, jobs: list[Job]) -> list[Any]:
        """The jobs join the queue one by one, so that requests take turns."""
        size = bisect_left(_SIZES, sum(job.work for job in jobs))
        queue = self._queues[name if size < len(_SIZES) else None, size]
        if queue.waiting >= self.limits.max_queue:
            raise Refusal(503, f"The queue is full, at the limit --max-queue = {self.limits.max_queue:,}. Try again.")
        results: list[Any] = []
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch_clients())
        for job in jobs:
            if results and await request.is_disconnected():
                raise Refusal(499, _GONE)
            self._pending[job.result] = request
            try:
                results += await queue.run(job)
            finally:
                del self._pending[job.result]
        return results

    async def _watch_clients(self) -> None:
        """One task looks at them all, as a task for each request would cost as much as a small model."""
        while self._pending:
            await asyncio.sleep(_PATIENCE)
            for result, request in list(self._pending.items()):
                if await request.is_disconnected() and not result.done():
                    result.set_exception(Refusal(499, _GONE))


def _generated_tokens(model: Description, settings: Arrays) -> int:
    """The most that one input may get."""
    lengths = [name for name, setting in model.ranges.items() if setting.is_length]
    return max((int(settings[name][0] if name in settings else model.settings[name]) for name in lengths), default=0)


def _parts(rows: list[Row], tokens: int) -> Iterator[tuple[list[Row], int]]:
    """In order, each with its work."""
    part, work = [], 0
    for row in rows:
        part.append(row)
        read = sum(len(value) if isinstance(value, str) else value.size for value in row.values())
        work += read + _TOKEN * max(tokens, 1)  # an empty text takes work too
        if work >= MAX_WORK:
            yield part, work
            part, work = [], 0
    if part:
        yield part, work
