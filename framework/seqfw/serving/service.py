"""What every route shares: the models by name, the limits, and the queues."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import prometheus_client as prometheus
from fastapi import Request, Response
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect

from seqfw.errors import SeqfwError, suggest
from seqfw.serving.batcher import Batcher, Job
from seqfw.tasks.answers import Answer, Row
from seqfw.tasks.predictor import MAX_CELLS, Arrays, Predictor, rows_within

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_SHORT, _SHORT_ANSWER = 5000, 256
"""A request with more characters than the first, or that asks for more tokens than the second, is a long one."""


@dataclass(frozen=True)
class Limits:
    max_bytes: int
    max_inputs: int
    max_queue: int


@dataclass
class Refusal(Exception):
    status: int
    cause: str


class Service:
    """Long requests have a queue and a thread of their own, so that they never hold up short ones."""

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
        self._long = Batcher(sizes.observe, most_rows=1)
        self._short = {name: Batcher(sizes.observe) for name in models}
        gauge = prometheus.Gauge("seqfw_queue_requests", "Requests that wait.", registry=registry)
        gauge.set_function(lambda: sum(queue.waiting for queue in (self._long, *self._short.values())))

    def name(self, wanted: str | None) -> str:
        """With none, that of the first model."""
        if wanted is not None and wanted not in self.models:
            raise Refusal(404, f"There is no model '{wanted[:80]}'. {suggest(wanted[:80], self.models)}")
        return next(iter(self.models)) if wanted is None else wanted

    async def counted(self, reply: Awaitable[Response], refuse: Callable[[Refusal], Any]) -> Response:
        """`refuse` gives the body of an error, as the route's protocol writes one."""
        began = time.perf_counter()
        try:
            response = await reply
        except Refusal as refusal:
            response = as_json(refuse(refusal), refusal.status)
        self._requests.labels(response.status_code).inc()
        self._seconds.observe(time.perf_counter() - began)
        return response

    async def body(self, request: Request) -> bytes:
        too_large = Refusal(413, f"The request is larger than the limit --max-bytes = {self.limits.max_bytes:,}.")
        if int(request.headers.get("content-length", 0)) > self.limits.max_bytes:
            raise too_large
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > self.limits.max_bytes:
                    raise too_large
        except ClientDisconnect:
            raise Refusal(400, "The request was cut short.") from None
        return bytes(body)

    def checked(self, model: Predictor, inputs: list[Any], settings: Mapping[str, Any]) -> tuple[list[Row], Arrays]:
        if len(inputs) > self.limits.max_inputs:
            raise Refusal(
                413, f"There are {len(inputs):,} inputs, past the limit --max-inputs = {self.limits.max_inputs:,}."
            )
        try:
            rows = [model.check(item, f"Input {number}") for number, item in enumerate(inputs, 1)]
            return rows, model.check_settings(settings)
        except SeqfwError as error:
            raise Refusal(422, str(error)) from None

    async def answers(
        self, request: Request, name: str, model: Predictor, rows: list[Row], settings: Arrays
    ) -> list[Answer]:
        """A long request goes a part at a time, so that it takes turns with others, and stops if its client goes."""
        queue = self._queue(name, model, rows, settings)
        answers: list[Answer] = []
        for part in rows_within(rows, 4 * MAX_CELLS) if queue is self._long else [rows]:
            if answers and await request.is_disconnected():
                raise Refusal(499, "The client has gone.")
            answers += await self._done(queue, Job(model, part, settings, request.is_disconnected))
        return answers

    async def outputs(self, request: Request, name: str, model: Predictor, rows: list[Row], settings: Arrays) -> Arrays:
        """The file's own, for the rows as one batch."""
        padded = len(rows) * max((sum(map(len, row.values())) for row in rows), default=0)
        if padded > self.limits.max_bytes // 8:
            raise Refusal(413, f"Padded to its longest input, the batch has {padded:,} characters. Send it in parts.")
        job = Job(model, rows, settings, request.is_disconnected, raw=True)
        outputs: Arrays = await self._done(self._queue(name, model, rows, settings), job)
        return outputs

    def _queue(self, name: str, model: Predictor, rows: list[Row], settings: Arrays) -> Batcher:
        size = sum(len(value) for row in rows for value in row.values())
        asked = (int(value[0]) for key, value in settings.items() if model.description.ranges[key].is_length)
        queue = self._long if size > _SHORT or max(asked, default=0) > _SHORT_ANSWER else self._short[name]
        if queue.waiting >= self.limits.max_queue:
            raise Refusal(503, f"The queue is full, at the limit --max-queue = {self.limits.max_queue:,}. Try again.")
        return queue

    async def _done(self, queue: Batcher, job: Job) -> Any:
        if (result := await queue.run(job)) is not None:
            return result
        if await job.is_gone():
            raise Refusal(499, "The client has gone.")
        raise Refusal(500, "The model failed on these inputs. The server's log has the cause.")


def parsed(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise Refusal(400, f"The body is not JSON in UTF-8: {error}.") from None


def as_json(content: Any, status: int = 200) -> Response:
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")
