"""Writing one HTTP reply, whole or as a stream of events."""

import json
import select
import socket
import time
from http import HTTPStatus

from .events import Event

KEEPALIVE_INTERVAL = 5


class Reply:
    """Nothing fails when the client has gone, since its cell must still be seen to its end."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._is_gone = False
        self._last_write = time.monotonic()
        self._hangup = select.poll()
        self._hangup.register(connection, select.POLLRDHUP)

    def _write(self, data: bytes) -> None:
        try:
            if not self._is_gone:
                self._connection.sendall(data)
        except OSError:
            self._is_gone = True
        self._last_write = time.monotonic()

    def _write_head(self, status: HTTPStatus, kind: str, framing: str, body: bytes = b"") -> None:
        lines = [f"HTTP/1.1 {status.value} {status.phrase}", f"Content-Type: {kind}", framing]
        self._write("\r\n".join([*lines, "Connection: close", "", ""]).encode() + body)

    def send_text(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="replace")
        self._write_head(status, f"{kind}; charset=utf-8", f"Content-Length: {len(body)}", body)

    def send_json(self, value: object) -> None:
        self.send_text(HTTPStatus.OK, json.dumps(value), "application/json")

    def begin_stream(self) -> None:
        self._write_head(HTTPStatus.OK, "application/x-ndjson", "Transfer-Encoding: chunked")

    def send(self, event: Event) -> None:
        # In ASCII, since Python's SDK also splits lines at U+2028 and its kin.
        line = json.dumps(event).encode() + b"\n"
        self._write(b"%x\r\n%s\r\n" % (len(line), line))

    def end_stream(self) -> None:
        self._write(b"0\r\n\r\n")

    def is_waiting(self) -> bool:
        """Also keeps a quiet stream alive."""
        if time.monotonic() - self._last_write > KEEPALIVE_INTERVAL:
            self.send({"type": "keepalive"})
        self._is_gone = self._is_gone or bool(self._hangup.poll(0))
        return not self._is_gone
