"""The optional API key."""

import hmac
import os
import re

from starlette.types import ASGIApp, Receive, Scope, Send

from seqfw.errors import SeqfwError
from seqfw.serving.bodies import as_json

KEY_VARIABLE = "SEQFW_API_KEY"


def read_key() -> str | None:
    """A header cannot carry the spaces and line ends around a key, which a file of secrets often leaves."""
    if KEY_VARIABLE not in os.environ:
        return None
    key = os.environ[KEY_VARIABLE].strip().removeprefix("\ufeff")
    if not key:
        raise SeqfwError(f"{KEY_VARIABLE} is empty. Set it to a key; or unset it, to serve without one.")
    if not (key.isascii() and key.isprintable()):
        raise SeqfwError(f"{KEY_VARIABLE} must be one line of printable ASCII, or clients could not send it.")
    return key


class RequireKey:
    """Every path but those that `public` matches needs `Authorization: Bearer KEY`."""

    def __init__(self, app: ASGIApp, key: str, public: re.Pattern[str]) -> None:
        self._app, self._key, self._public = app, key.encode(), public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._public.fullmatch(scope["path"]):
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(given.strip(), self._key) and scheme.lower() == b"bearer"):
                cause = "This server needs its key, in the header Authorization: Bearer KEY."
                refusal = as_json({"detail": cause, "error": cause}, 401)
                refusal.headers["WWW-Authenticate"] = "Bearer"
                return await refusal(scope, receive, send)
        await self._app(scope, receive, send)
