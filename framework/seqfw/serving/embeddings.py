"""/v1/embeddings, as the `openai` client sends it."""

import asyncio
import base64
import re
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response

from seqfw.errors import suggest
from seqfw.serving.bodies import Refusal, as_json, parsed
from seqfw.serving.service import Service

_KEYS = ("input", "model", "encoding_format", "dimensions", "user")
_TOKEN = re.compile(r"[^\W\u2e80-\u9fff]+|\S")
"""A word, a mark, or a character of Chinese or Japanese. A file does not tell how many tokens it read."""


def add_routes(app: FastAPI, service: Service) -> None:
    app.post("/v1/embeddings")(service.route(_embeddings, _error))

    @app.get("/v1/models")
    async def models() -> Response:
        listed = [{"id": name, "object": "model", "created": 0, "owned_by": "seqfw"} for name in service.models]
        return as_json({"object": "list", "data": listed})


async def _embeddings(request: Request, body: bytes, service: Service) -> Response:
    """Vectors of length 1, from a model whose answer is a vector."""
    content = parsed(body)
    given = content.get("input") if isinstance(content, dict) else None
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Refusal(400, '"input" must be a text, or a list of texts. Token ids will not do: the file has its own.')
    if not texts or not all(texts):
        raise Refusal(400, '"input" must not be empty, nor hold an empty text.')
    for other in content.keys() - _KEYS:
        raise Refusal(400, f"The body has no key '{other[:40]}'. {suggest(other[:40], _KEYS)}")
    if (encoding := content.get("encoding_format") or "float") not in ("float", "base64"):
        raise Refusal(400, '"encoding_format" must be float or base64.')
    # A client must name a model, and where there is one, any name means that.
    name = service.name(None if len(service.models) == 1 else str(content.get("model")))
    model = service.models[name]
    if model.description.answer != "vector":
        raise Refusal(400, f"'{name}' is a {model.description.head} model, whose answer is no vector. Use /predict.")
    answers = await service.results(request, name, model, texts, {})
    if content.get("dimensions") not in (None, size := len(answers[0]["vector"])):
        raise Refusal(400, f'The vectors have {size} dimensions, and cannot be shortened. Leave "dimensions" out.')
    data = [
        {"object": "embedding", "index": index, "embedding": _written(answer.pop("vector"), encoding), **answer}
        for index, answer in enumerate(answers)
    ]
    tokens = await asyncio.to_thread(_count_tokens, texts)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return as_json({"object": "list", "data": data, "model": name, "usage": usage})


def _written(vector: list[float], encoding: str) -> Any:
    unit = (np.array(vector) / (np.linalg.norm(vector) or 1)).astype("<f4")
    return base64.b64encode(unit.tobytes()).decode() if encoding == "base64" else unit.tolist()


def _count_tokens(texts: list[str]) -> int:
    return sum(1 for text in texts for _ in _TOKEN.finditer(text))


def _error(refusal: Refusal) -> Any:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": refusal.cause, "type": kind, "param": None, "code": None}}
