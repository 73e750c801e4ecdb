"""Drops a connection whose client stalls. uvicorn's only timeout is for one that is idle after a reply."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_STEP = 1024
"""The bytes of a body that count as progress."""


class StallTimeout(HttpToolsProtocol):
    """In each period, a client that is waited for must end its headers, send more of its body, or read the reply."""

    seconds = 10.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._received = 0
        self._check(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_body(self, body: bytes) -> None:
        if not self.cycle.response_complete:  # the rest of a refused request is no progress
            self._received += len(body)
        super().on_body(body)

    def _check(self, before: object) -> None:
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        is_computing = cycle and not (cycle.more_body or cycle.response_complete or unsent)
        progress = (cycle, is_computing, self._received // _STEP, unsent)
        if progress == before and not is_computing:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(self.seconds, self._check, progress)
