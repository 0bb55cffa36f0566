"""A mock HTTP server on loopback that keeps every request whole."""

import contextlib
import http.server
import threading
from dataclasses import dataclass
from email.message import Message


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


class Recorder:
    """`answer(received)` gives a status, headers and a body, and may be replaced at any time."""

    def __init__(self, answer=lambda received: (404, {}, b"")):
        self.answer = answer
        self.requests = []
        recorder = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                received = Received(self.command, self.path, self.headers, body)
                recorder.requests.append(received)
                status, headers, body = recorder.answer(received)
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    usual = {"Content-Length": len(body), "Connection": "close"}
                    for name, value in (usual | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_PUT = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
