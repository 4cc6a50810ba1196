"""uvicorn's quick HTTP parser, with the limits that it lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 65_000  # of a request's line and headers
MAX_PIPELINED = 100  # requests that wait for the answer to an earlier one


class Http(HttpToolsProtocol):
    """httptools itself would gather a header, or a queue of requests, until memory runs out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._room = MAX_HEAD_BYTES

    def data_received(self, data: bytes | memoryview) -> None:
        while data and not self.transport.is_closing():
            part, data = data[: self._room], data[self._room :]
            self._room -= len(part)
            super().data_received(part)
            if len(self.pipeline) > MAX_PIPELINED:
                self.transport.abort()
            elif not self._room and not self.transport.is_closing():
                self.send_400_response(f"a request's head is at most {MAX_HEAD_BYTES:,} bytes")

    def on_headers_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_body(body)
