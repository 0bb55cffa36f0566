"""A client for timing calls of a few milliseconds, of which http.client would be a fair share."""

import json
import os
import socket
from typing import Any

from local_server import CALL_SECONDS, BenchError, Json, Server, path_of


def dial(url: str) -> socket.socket:
    host, _, port = url.removeprefix("http://").rpartition(":")
    connection = socket.socket()
    connection.settimeout(CALL_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.connect((host, int(port)))
    return connection


def head_of(method: str, path: str, token: str) -> str:
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"


class LeanClient:
    """Keeps its connection to the management API, which the server closes after an idle minute."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.connection = dial(server.api_url)
        self.replies = self.connection.makefile("rb")
        self.exchange("GET", "/readyz")

    def close(self) -> None:
        self.replies.close()
        self.connection.close()

    def exchange(self, method: str, path: str, body: Json | None = None) -> bytes:
        text = json.dumps(body) if body else ""
        request = (
            f"{head_of(method, path, self.server.token)}Content-Type: application/json\r\n"
            f"Idempotency-Key: {os.urandom(16).hex()}\r\nPrefer: wait=60\r\n"
            f"Content-Length: {len(text)}\r\n\r\n{text}"
        )
        self.connection.sendall(request.encode())

        status, length = self.replies.readline(), 0
        while (line := self.replies.readline().lower()).strip():
            if line.startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        reply = self.replies.read(length)
        if not status.startswith(b"HTTP/1.1 2"):
            raise BenchError(f"{method} {path}: {status + reply!r}")
        return reply

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return json.loads(self.exchange(method, path, body))

    def operate(self, method: str, path: str, body: Json | None = None) -> str:
        """Returns the sandbox's path once the operation has succeeded."""
        accepted = self.call(method, path, body)
        operation = accepted.get("operation", {"state": "queued"})
        while operation["state"] in ("queued", "running"):
            operation = self.call("GET", f"/v1/operations/{accepted['operation_id']}")
        if operation["state"] != "succeeded":
            raise BenchError(f"{method} {path} did not succeed: {operation}")
        return path_of(accepted["sandbox_id"])

    def create(self) -> str:
        return self.operate("POST", "/v1/sandboxes", {"template": "seed:latest"})

    def run(self, sandbox: str, argv: list[str]) -> None:
        """Returns as soon as the command is known to have succeeded."""
        attach = self.call("POST", f"{sandbox}/commands", {"command": argv})["attach"]
        with dial(self.server.data_plane_url) as connection, connection.makefile("rb") as stream:
            connection.sendall(
                f"{head_of('GET', attach['events_url'], attach['token'])}\r\n".encode()
            )
            if not (line := stream.readline()).startswith(b"HTTP/1.1 200"):
                raise BenchError(f"attaching to {argv}: {line!r}")

            # The server cuts no line between chunks, so their framing is just other lines.
            for line in stream:
                if line.startswith(b"data:") and b'"process_exited"' in line:
                    if json.loads(line.removeprefix(b"data:"))["exit_code"] == 0:
                        return
                    break
        raise BenchError(f"{argv} did not succeed")
