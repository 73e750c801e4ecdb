"""A model over HTTP."""

import dataclasses
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect

from seqfw.errors import SeqfwError, suggest
from seqfw.runtime.batcher import Batcher
from seqfw.tasks.answers import Row
from seqfw.tasks.description import Description
from seqfw.tasks.predictor import Arrays, Predictor

_PAGE = Path(__file__).with_name("page")
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:", "X-Content-Type-Options": "nosniff"}
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_REFUSALS = {
    400: "The body is not JSON.",
    413: "The request is past a limit.",
    422: "An input or a setting does not suit the model.",
    503: "The queue is full.",
}


@dataclasses.dataclass(frozen=True)
class Limits:
    max_bytes: int
    max_inputs: int
    max_queue: int


class _Refusal(Exception):
    """Holds a status and its cause."""


def create_app(model: Predictor, limits: Limits) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the network.
    app = FastAPI(title=f"seqfw: {model.description.head}", version=version("seqfw"), docs_url=None, redoc_url=None)
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    requests = prometheus.Counter("seqfw_requests", "Requests to /predict.", ["status"], registry=registry)
    seconds = prometheus.Histogram("seqfw_request_seconds", "Time to answer.", buckets=_SECONDS, registry=registry)
    sizes = prometheus.Histogram(
        "seqfw_batch_inputs", "Inputs that were answered together.", buckets=(1, 4, 16, 64, 1024), registry=registry
    )
    batcher = Batcher(model, sizes.observe)
    prometheus.Gauge("seqfw_queue_requests", "Requests that wait.", registry=registry).set_function(
        lambda: batcher.waiting
    )

    @app.post("/predict", openapi_extra=_operation(model.description, limits))
    async def predict(request: Request) -> Response:
        """An answer for each input, in order."""
        began = time.perf_counter()
        content: dict[str, Any]
        try:
            rows, settings = _checked(await _body(request, limits), model, limits)
            if batcher.waiting >= limits.max_queue:
                raise _Refusal(503, f"The queue is full, at the limit --max-queue = {limits.max_queue:,}. Try again.")
            if (answers := await batcher.answer(rows, settings)) is None:
                raise _Refusal(500, "The model failed on these inputs. The server's log has the cause.")
            status, content = 200, {"outputs": answers}
        except _Refusal as refusal:
            status, content = refusal.args[0], {"detail": refusal.args[1]}
        requests.labels(status).inc()
        seconds.observe(time.perf_counter() - began)
        return _json(content, status)

    @app.get("/health")
    async def health() -> Response:
        return _json({"status": "ok"})

    @app.get("/model")
    async def describe() -> Response:
        """The model's head, inputs, settings, labels, spec and dev metrics, and the server's limits."""
        described = dataclasses.asdict(dataclasses.replace(model.description, strings={}, notes={}))
        return _json(
            {key: value for key, value in described.items() if key not in ("strings", "notes")} | {"limits": limits}
        )

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    for route, (name, kind) in _PAGE_FILES.items():
        app.add_route(route, FileResponse(_PAGE / name, headers=_PAGE_HEADERS, media_type=kind), ["GET"])  # type: ignore[arg-type]
    return app


async def _body(request: Request, limits: Limits) -> bytes:
    too_large = 413, f"The request is larger than the limit --max-bytes = {limits.max_bytes:,}."
    if int(request.headers.get("content-length", 0)) > limits.max_bytes:
        raise _Refusal(*too_large)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.max_bytes:
                raise _Refusal(*too_large)
    except ClientDisconnect:
        raise _Refusal(400, "The request was cut short.") from None
    return bytes(body)


def _checked(body: bytes, model: Predictor, limits: Limits) -> tuple[list[Row], Arrays]:
    try:
        content = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise _Refusal(400, f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(content, dict) or not isinstance(inputs := content.get("inputs"), list):
        raise _Refusal(422, 'The body must be an object whose "inputs" is a list.')
    for key in content.keys() - {"inputs", "settings"}:
        raise _Refusal(422, f"The body has no key '{key[:40]}'. {suggest(key[:40], ['inputs', 'settings'])}")
    if not isinstance(settings := content.get("settings", {}), Mapping):
        raise _Refusal(422, '"settings" must be an object, with a number for each name.')
    if len(inputs) > limits.max_inputs:
        raise _Refusal(413, f"There are {len(inputs):,} inputs, past the limit --max-inputs = {limits.max_inputs:,}.")
    try:
        rows = [model.check(item, f"Input {number}") for number, item in enumerate(inputs, 1)]
        return rows, model.check_settings(settings)
    except SeqfwError as error:
        raise _Refusal(422, str(error)) from None


def _json(content: Any, status: int = 200) -> Response:
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")


def _operation(model: Description, limits: Limits) -> dict[str, Any]:
    """OpenAPI for /predict, which reads its own body: validating through FastAPI would cost more than a small model."""

    def table(properties: dict[str, Any], *required: str) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(required)}

    def body(description: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    text = {"type": "string", "maxLength": model.max_characters}
    rows = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
    named = {item.name: rows | {"minItems": item.steps} if item.columns else text for item in model.inputs}
    forms = [*(named.values() if len(named) == 1 else ()), table(named, *named)]
    settings = {
        name: {"type": "integer" if isinstance(default, int) else "number", "default": default}
        | {"minimum": model.ranges[name].minimum, "maximum": model.ranges[name].maximum}
        for name, default in model.settings.items()
    }
    inputs = {"type": "array", "maxItems": limits.max_inputs, "items": {"anyOf": forms}}
    outputs = table({"outputs": {"type": "array", "items": {"type": "object"}}}, "outputs")
    detail = table({"detail": {"type": "string"}}, "detail")
    return {
        "requestBody": body("", table({"inputs": inputs, "settings": table(settings)}, "inputs")) | {"required": True},
        "responses": {"200": body(f"Answers of the kind `{model.answer}`.", outputs)}
        | {str(status): body(cause, detail) for status, cause in _REFUSALS.items()},
    }
