"""Answers a create and a command of E2B's SDK at once, so that what is left is the SDK's own."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

END_OF_STREAM = 2


def response(status: str, media_type: str, body: bytes) -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def envelope(message: object, flags: int = 0) -> bytes:
    text = json.dumps(message).encode()
    return bytes([flags]) + len(text).to_bytes(4) + text


SANDBOX = {
    "sandboxID": "0" * 32,
    "templateID": "seed",
    "clientID": "stand-in",
    "envdVersion": "0.6.13",
    "envdAccessToken": "0" * 64,
    "domain": "localhost",
}
EVENTS = (
    envelope({"event": {"start": {"pid": 100}}})
    + envelope({"event": {"end": {"exitCode": 0, "exited": True, "status": "exit status 0"}}})
    + envelope({}, END_OF_STREAM)
)
REPLIES = {
    b"/v2/sandboxes": response("201 Created", "application/json", json.dumps(SANDBOX).encode()),
    b"/process.Process/Start": response("200 OK", "application/connect+json", EVENTS),
}
UNKNOWN = response("404 Not Found", "text/plain", b"the stand-in has no such route")


def skip_rest_of_request(stream: BufferedReader) -> None:
    headers = {}
    while line := stream.readline().strip().lower():
        name, _, value = line.partition(b":")
        headers[name] = value.strip()

    if headers.get(b"transfer-encoding") != b"chunked":
        stream.read(int(headers.get(b"content-length", b"0")))
        return
    while size := int(stream.readline(), 16):
        stream.read(size + len(b"\r\n"))
    stream.readline()


def serve(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError), connection, connection.makefile("rb") as stream:
        while request_line := stream.readline():
            skip_rest_of_request(stream)
            connection.sendall(REPLIES.get(request_line.split()[1], UNKNOWN))


def accept(listener: socket.socket) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()


@contextmanager
def stand_in() -> Iterator[str]:
    """Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
