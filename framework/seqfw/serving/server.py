"""The routes."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse

from seqfw.errors import PACKAGE, SeqfwError, suggest
from seqfw.prediction.predictor import Predictor
from seqfw.serving import embeddings, inference, pasted
from seqfw.serving.bodies import Refusal, as_json, parsed
from seqfw.serving.keys import RequireKey
from seqfw.serving.schema import operation
from seqfw.serving.service import Limits, Service

__all__ = ["Limits", "create_app"]

_KEYS = ("inputs", "settings", "redact")
_PAGE = Path(__file__).with_name("page")
_PAGE_KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:", "X-Content-Type-Options": "nosniff"}


def create_app(
    models: Predictor | Mapping[str, Predictor], limits: Limits, key: str | None = None, origins: Sequence[str] = ()
) -> FastAPI:
    """Each model's routes lie under /models/NAME, and the first one's at the root too. Models may be replaced."""
    service = Service(models if isinstance(models, Mapping) else {"model": models}, limits)
    # FastAPI's own documentation pages would load scripts from the network.
    app = FastAPI(docs_url=None, redoc_url=None)
    app.add_exception_handler(Refusal, lambda _, refusal: as_json(_detail(refusal), refusal.status))

    def openapi() -> dict[str, Any]:
        """Made anew each time, as the file may have been replaced."""
        first = service.models[service.name(None)].description
        document = get_openapi(title=f"seqfw: {first.head}", version=version(PACKAGE), routes=app.routes)
        document["paths"]["/predict"]["post"] |= operation(first, limits)
        return document

    app.openapi = openapi  # type: ignore[method-assign]  # FastAPI's own way to change it

    async def describe(request: Request) -> Response:
        """The model's head, inputs, settings, labels, spec and dev metrics, and the server's limits."""
        name = service.name(request.path_params.get("name"))
        described = dataclasses.asdict(dataclasses.replace(service.models[name].description, strings={}, notes={}))
        shown = {field: value for field, value in described.items() if field not in ("strings", "notes")}
        return as_json(shown | {"limits": limits, "name": name})

    page = {f"/{file.name}".removesuffix("index.html"): file for file in sorted(_PAGE.iterdir())}
    for root in ("", "/models/{name}"):
        app.post(f"{root}/predict", include_in_schema=not root)(service.route(_predict, _detail))
        app.get(f"{root}/model", include_in_schema=not root)(describe)
        app.post(f"{root}/table", include_in_schema=False)(service.route(pasted.answer_table, _detail))
        for path, file in page.items():
            response = FileResponse(file, headers=_PAGE_HEADERS, media_type=_PAGE_KINDS[file.suffix])
            app.add_route(root + path, response, ["GET"])  # type: ignore[arg-type]  # a response is an ASGI app

    @app.get("/models")
    async def names() -> Response:
        return as_json({name: model.description.head for name, model in service.models.items()})

    @app.get("/health")
    async def health() -> Response:
        return as_json({"status": "ok"})

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(prometheus.generate_latest(service.registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    embeddings.add_routes(app, service)
    inference.add_routes(app, service)
    if key:
        pages = f"(/models/[^/]+)?({'|'.join(map(re.escape, page))})?"  # of any name, so that none is given away
        app.add_middleware(RequireKey, key=key, public=re.compile("|".join([pages, "/health", *inference.HEALTH])))
    if origins:  # outside the key's check, as a browser's preflight request carries no key
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"])
    return app


async def _predict(request: Request, body: bytes, service: Service) -> Response:
    """An answer for each input, in order."""
    name, content = service.name(request.path_params.get("name")), parsed(body)
    if not isinstance(content, dict) or not isinstance(inputs := content.get("inputs"), list):
        raise Refusal(422, 'The body must be an object whose "inputs" is a list.')
    for other in content.keys() - set(_KEYS):
        raise Refusal(422, f"The body has no key '{other[:40]}'. {suggest(other[:40], _KEYS)}")
    if not isinstance(settings := content.get("settings", {}), Mapping):
        raise Refusal(422, '"settings" must be an object, with a number for each name.')
    if not isinstance(redact := content.get("redact", False), bool):
        raise Refusal(422, '"redact" must be true or false.')
    model = service.models[name]
    try:
        redactor = model.description.form.redactor() if redact else None
    except SeqfwError as error:
        raise Refusal(422, str(error)) from None
    answers = await service.results(request, name, model, inputs, settings)
    if redactor:
        answers = [redactor(model.check(item, ""), answer) for item, answer in zip(inputs, answers, strict=True)]
    return as_json({"outputs": answers})


def _detail(refusal: Refusal) -> dict[str, str]:
    return {"detail": refusal.cause}
