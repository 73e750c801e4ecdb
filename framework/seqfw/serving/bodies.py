"""Reads a request's body within the limit, and writes a reply's."""

import asyncio
import zlib
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect

_GZIP = b"\x1f\x8b"


@dataclass
class Refusal(Exception):
    status: int
    cause: str


async def read_body(request: Request, limit: int) -> bytes:
    """Unpacked. The limit holds before that and after."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise Refusal(415, "The Content-Encoding must be gzip or deflate, if there is one.")
    _check_size(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body), limit)
    except ClientDisconnect:
        raise Refusal(400, "The request was cut short.") from None
    if encoding == "identity" and not body.startswith(_GZIP):
        return bytes(body)
    return await asyncio.to_thread(_unpacked, bytes(body), limit)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(413, f"The request is larger than the limit --max-bytes = {limit:,}.")


def _unpacked(body: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with gzip's header or zlib's
    try:
        content = stream.decompress(body, limit + 1)
    except zlib.error as error:
        raise Refusal(400, f"The compressed body is damaged: {error}.") from None
    _check_size(len(content), limit)
    if not stream.eof or stream.unused_data or content.startswith(_GZIP):
        raise Refusal(400, "The compressed body must be one whole stream, compressed once.")
    return content


def parsed(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise Refusal(400, f"The body is not JSON in UTF-8: {error}.") from None


def as_json(content: Any, status: int = 200) -> Response:
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")
