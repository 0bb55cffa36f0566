"""envd's protocol without an SDK, for what no SDK sends or shows."""

import contextlib
import json
import struct
from base64 import b64decode

from harness.client import Client

STREAM = "application/connect+json"


def envelope(message):
    content = json.dumps(message).encode()
    return struct.pack(">BI", 0, len(content)) + content


def messages(response):
    """Yields each message; the last one is what ends the stream."""
    flags = 0
    while flags == 0:
        flags, length = struct.unpack(">BI", response.read(5))
        yield json.loads(response.read(length))
    assert flags == 2 and response.read() == b""


def chunks(replies, stream="stdout"):
    pieces = [each.get("event", {}).get("data", {}) for each in replies]
    return [b64decode(each[stream]) for each in pieces if stream in each]


class Envd:
    def __init__(self, server, sandbox_id):
        control_plane = Client(server.api.url, server.token)
        found = control_plane.get(f"/sandboxes/{sandbox_id}").expect(200)
        self.client = Client(server.data_plane.url)
        self.headers = {
            "E2b-Sandbox-Id": found["sandboxID"],
            "X-Access-Token": found["envdAccessToken"],
        }

    def get(self, path, headers=None):
        return self.client.get(path, headers=self.headers | (headers or {}))

    def call(self, method, message, headers=None):
        path = f"/process.Process/{method}"
        return self.client.post(path, message, key=None, headers=self.headers | (headers or {}))

    @contextlib.contextmanager
    def stream(self, method, message, headers=None):
        """Gives the replies as they come. A `message` that is bytes is sent as it is."""
        body = message if isinstance(message, bytes) else envelope(message)
        headers = self.headers | {"Content-Type": STREAM} | (headers or {})
        path = f"/process.Process/{method}"
        connection, response = self.client.send("POST", path, body, key=None, headers=headers)
        with contextlib.closing(connection), response:
            assert response.status == 200, response.read()
            yield messages(response)

    def finish(self, method, message, headers=None):
        with self.stream(method, message, headers) as replies:
            return list(replies)
