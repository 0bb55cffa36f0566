"""A web server for HTTP/1.1 and HTTP/2, with the faults that real ones have had.

It believes whichever part of a request names a host last, prefers Content-Length to chunks, reads
no body for a GET, and follows an upgrade to h2c. It does heed "Connection: close", on which the
gateway relies when a GET has a body.
"""

import base64
import contextlib
import hashlib
import posixpath
import socket
import ssl
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import h2.config
import h2.connection
import h2.exceptions
from h2 import events

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def canonical(host):
    return host.split("\0")[-1].split("@")[-1].split(":")[0].lower().rstrip(".")


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    version: str
    is_tls: bool
    body: bytes = field(default=b"", repr=False)

    @property
    def host(self):
        in_target = self.target if self.method == "CONNECT" else urlsplit(self.target).netloc
        named = map(self.headers.get, ("x-forwarded-host", "host", ":authority"))
        return canonical(in_target or next(filter(None, named), ""))

    @property
    def path(self):
        path = unquote(unquote(urlsplit(self.target).path)).replace("\\", "/").replace("..;", "..")
        return posixpath.normpath(self.headers.get("x-original-url", path))


class Site:
    """`pages` maps the first segment of a path to a function of a Request.

    That gives a status, headers and a body, which is bytes or a generator of them.
    """

    def __init__(self):
        self.pages = {
            "redirect": lambda request: (302, {"location": urlsplit(request.target).query}, b""),
            "echo": lambda request: (200, {}, request.body),
        }

    def answer(self, request):
        page = self.pages.get(request.path.strip("/").split("/")[0])
        return page(request) if page else (200, {}, f"this is {request.host}".encode())


def serve(end, answer):
    is_tls = isinstance(end, ssl.SSLSocket)
    speaks_http2 = (
        end.selected_alpn_protocol() == "h2" if is_tls else end.recv(3, socket.MSG_PEEK) == b"PRI"
    )
    with end.makefile("rb") as file, contextlib.suppress(h2.exceptions.H2Error):
        if speaks_http2 or _serve_http1(end, file, answer):
            _Http2(end, file).serve(answer)


def _read_body(file, request):
    if request.method == "GET":
        return b""
    if "content-length" in request.headers or "transfer-encoding" not in request.headers:
        return file.read(int(request.headers.get("content-length", 0)))
    chunks = []
    while chunk := file.read(int(file.readline().strip() or b"0", 16) + 2)[:-2]:
        chunks.append(chunk)
    return b"".join(chunks)


def _send_head(end, status, headers):
    lines = [f"HTTP/1.1 {status} Mock", *(f"{name}: {value}" for name, value in headers.items())]
    end.sendall("\r\n".join([*lines, "", ""]).encode())


def _echo_websocket(end, file, key):
    accept = base64.b64encode(hashlib.sha1((key + WEBSOCKET_GUID).encode()).digest()).decode()
    upgrade = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-accept": accept}
    _send_head(end, 101, upgrade)
    while head := file.read(6):
        masked = file.read(head[1] & 127)
        payload = bytes(byte ^ head[2 + at % 4] for at, byte in enumerate(masked))
        end.sendall(bytes([head[0], len(payload)]) + payload)


def _serve_http1(end, file, answer):
    """Returns whether the connection goes on as HTTP/2."""
    while len(words := file.readline().decode("latin-1").split()) == 3:
        request = Request(*words[:2], {}, words[2], isinstance(end, ssl.SSLSocket))
        while line := file.readline().decode("latin-1").strip():
            name, _, value = line.partition(":")
            request.headers[name.lower()] = value.strip()
        if "expect" in request.headers:
            _send_head(end, 100, {})
        request.body = _read_body(file, request)

        status, headers, body = answer(request)
        if request.headers.get("upgrade") == "h2c":
            _send_head(end, 101, {"connection": "Upgrade", "upgrade": "h2c"})
            return True
        if key := request.headers.get("sec-websocket-key"):
            _echo_websocket(end, file, key)
        elif isinstance(body, bytes):
            _send_head(end, status, headers | {"content-length": len(body)})
            end.sendall(b"" if request.method == "HEAD" else body)
        else:
            _send_head(end, status, headers | {"transfer-encoding": "chunked"})
            for chunk in body:
                end.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            end.sendall(b"0\r\n\r\n")
        if request.headers.get("connection") == "close":
            break
    return False


class _Http2:
    """Answers one request at a time."""

    def __init__(self, end, file):
        self.end, self.file = end, file
        self.open, self.whole = {}, []
        self.h2 = h2.connection.H2Connection(
            h2.config.H2Configuration(
                client_side=False, header_encoding="utf-8", validate_inbound_headers=False
            )
        )
        self.h2.initiate_connection()

    def flush(self):
        self.end.sendall(self.h2.data_to_send())

    def receive(self):
        self.flush()
        if not (data := self.file.read1()):
            raise ConnectionError
        for event in self.h2.receive_data(data):
            if isinstance(event, events.RequestReceived):
                self.open[event.stream_id] = dict(event.headers), []
            elif isinstance(event, events.DataReceived):
                self.open[event.stream_id][1].append(event.data)
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, events.StreamEnded):
                self.whole.append(event.stream_id)

    def send(self, stream, data):
        rest = memoryview(data)
        while rest:
            if size := min(self.h2.local_flow_control_window(stream), 16384):
                self.h2.send_data(stream, bytes(rest[:size]))
                rest = rest[size:]
            else:
                self.receive()
        self.flush()

    def serve(self, answer):
        while True:
            while not self.whole:
                self.receive()
            stream = self.whole.pop(0)
            fields, parts = self.open.pop(stream)
            is_tls = isinstance(self.end, ssl.SSLSocket)
            status, headers, body = answer(
                Request(
                    fields[":method"], fields[":path"], fields, "HTTP/2", is_tls, b"".join(parts)
                )
            )

            self.h2.send_headers(stream, [(":status", str(status)), *headers.items()])
            chunks = [body] if isinstance(body, bytes) else body
            for chunk in [] if fields[":method"] == "HEAD" else chunks:
                self.send(stream, chunk)
            self.h2.end_stream(stream)
