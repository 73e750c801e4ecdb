"""/v1/embeddings, as the `openai` client sends it."""

import base64
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response

from seqfw.serving.service import Refusal, Service, as_json, parsed


def add_routes(app: FastAPI, service: Service) -> None:
    @app.post("/v1/embeddings")
    async def embeddings(request: Request) -> Response:
        """For a model whose answer is a vector."""
        return await service.counted(_embed(request, service), _error)

    @app.get("/v1/models")
    async def models() -> Response:
        listed = [{"id": name, "object": "model", "created": 0, "owned_by": "seqfw"} for name in service.models]
        return as_json({"object": "list", "data": listed})


async def _embed(request: Request, service: Service) -> Response:
    content = parsed(await service.body(request))
    given = content.get("input") if isinstance(content, dict) else None
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Refusal(400, '"input" must be a text, or a list of texts. Token ids will not do: the file has its own.')
    if (encoding := content.get("encoding_format") or "float") not in ("float", "base64"):
        raise Refusal(400, '"encoding_format" must be float or base64.')
    # A client must name a model, and where there is one, any name means that.
    name = service.name(None if len(service.models) == 1 else str(content.get("model")))
    model = service.models[name]
    if model.description.answer != "vector":
        raise Refusal(400, f"'{name}' is a {model.description.head} model, whose answer is no vector. Use /predict.")
    answers = await service.answers(request, name, model, *service.checked(model, texts, {}))
    if answers and content.get("dimensions") not in (None, size := len(answers[0]["vector"])):
        raise Refusal(400, f'The vectors have {size} dimensions, and cannot be shortened. Leave "dimensions" out.')
    data = []
    for index, answer in enumerate(answers):
        vector = answer.pop("vector")
        written = base64.b64encode(np.array(vector, "<f4").tobytes()).decode() if encoding == "base64" else vector
        data.append({"object": "embedding", "index": index, "embedding": written, **answer})
    return as_json({"object": "list", "data": data, "model": name, "usage": {"prompt_tokens": 0, "total_tokens": 0}})


def _error(refusal: Refusal) -> Any:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": refusal.cause, "type": kind, "param": None, "code": None}}
