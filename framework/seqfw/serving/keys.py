"""The optional API key."""

import hmac
from collections.abc import Collection

from starlette.types import ASGIApp, Receive, Scope, Send

from seqfw.serving.service import as_json

KEY_VARIABLE = "SEQFW_API_KEY"


class RequireKey:
    """Every path but the `public` ones needs `Authorization: Bearer KEY`."""

    def __init__(self, app: ASGIApp, key: str, public: Collection[str]) -> None:
        self._app, self._key, self._public = app, key.encode(errors="surrogateescape"), public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in self._public:
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(given.strip(), self._key) and scheme.lower() == b"bearer"):
                cause = "This server needs its key, in the header Authorization: Bearer KEY."
                refusal = as_json({"detail": cause, "error": cause}, 401)
                refusal.headers["WWW-Authenticate"] = "Bearer"
                return await refusal(scope, receive, send)
        await self._app(scope, receive, send)
