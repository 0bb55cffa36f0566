"""A session's WebSocket, with every frame checked as those of an event stream are."""

import base64
import http.client
import itertools
import json

from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from harness.client import Reply
from harness.stream import OUTPUT, Stream
from harness.waiting import PATIENCE, scaled, wait_until


class Attached(Stream):
    """Reads as a Stream does. The methods that send a frame return its `seq`."""

    def __init__(self, socket, contract):
        super().__init__(socket, socket.response, contract)
        self.socket = socket
        self._numbers = itertools.count(1)

    def close(self):
        self.socket.close()

    def read(self, seconds=PATIENCE):
        """The next frame, or None once the WebSocket is closed."""
        try:
            frame = json.loads(self.socket.recv(scaled(seconds)))
        except ConnectionClosed:
            return None
        self._contract.check_frame(frame)
        if frame["type"] in OUTPUT:
            frame["data"] = base64.b64decode(frame.pop("data_base64"), validate=True)
        self.last_id = frame.get("event_id", self.last_id)
        self.frames.append(frame)
        return frame

    def send(self, kind, **fields):
        frame = {"type": kind, "seq": next(self._numbers), **fields}
        self.socket.send(json.dumps(frame))
        return frame["seq"]

    def input(self, data, **fields):
        return self.send("input", data_base64=base64.b64encode(data).decode(), **fields)

    def answer(self, seq):
        """Reads until the frame with this number is accepted or refused, and returns that."""
        for frame in itertools.chain(list(self.frames), iter(self.read, None)):
            if frame["type"].endswith("_accepted") and frame["seq"] == seq:
                return frame
            if {"key": "seq", "value": str(seq)} in frame.get("details", []):
                return frame
        raise AssertionError(f"frame {seq} was not answered: {self}")


def open_socket(server, path, token=None, *, headers=None, **options):
    """A connection of the `websockets` package to the data plane, or the Reply that refused it."""
    client = server.data_plane
    bearer = {} if token is None else {"Authorization": f"Bearer {token}"}
    defaults = {"open_timeout": scaled(PATIENCE), "ping_interval": None, "max_size": None}
    try:
        return connect(
            client.url.replace("http", "ws", 1) + path,
            additional_headers={**bearer, **(headers or {})},
            proxy=None,
            legacy=True,
            **{**defaults, **options},
        )
    except InvalidStatus as refusal:
        response = refusal.response
    message = http.client.HTTPMessage()
    for name, value in response.headers.raw_items():
        message[name] = value
    reply = Reply(response.status_code, message, bytes(response.body))
    client.contract.check_reply("GET", path, reply)
    return reply


class Session:
    """Made from the reply to a create, be that a Session or a Command."""

    def __init__(self, sandbox, created):
        self.server = sandbox.server
        self.created = created
        self.id = created.get("id") or created["session_id"]
        self.token = created["attach"]["token"]
        self.url = created["attach"]["url"]
        self.path = f"{sandbox.path}/sessions/{self.id}"

    @classmethod
    def create(cls, sandbox, kind, **fields):
        """`kind` is as in the route: "terminal", "process", "port", "file-watch" or "protocol"."""
        reply = sandbox.server.api.post(f"{sandbox.path}/{kind}-sessions", fields)
        return cls(sandbox, reply.expect(201))

    def get(self):
        return self.server.api.get(self.path).expect(200)

    def revoke(self):
        return self.server.api.delete(self.path, key=None).expect(200)

    def renew(self):
        self.token = self.server.api.post(f"{self.path}:token").expect(200)["attach"]["token"]

    def try_attach(self, last_id=None, by="header", **options):
        """An Attached, or the Reply that refused it. The token goes `by` "header", "protocol" or
        "frame"; with None it is not sent."""
        socket = open_socket(
            self.server,
            self.url,
            self.token if by == "header" else None,
            headers=None if last_id is None else {"Last-Event-ID": str(last_id)},
            subprotocols=[self.token] if by == "protocol" else None,
            **options,
        )
        if isinstance(socket, Reply):
            return socket
        if by == "frame":
            socket.send(json.dumps({"type": "attach", "token": self.token}))
        return Attached(socket, self.server.data_plane.contract)

    def attach(self, last_id=None, by="header", **options):
        """Tries again while the server has yet to notice that an earlier client left."""

        def attempt():
            result = self.try_attach(last_id, by, **options)
            if isinstance(result, Attached):
                return result
            assert result.status == 409 and result.error["retryable"], result
            return None

        return wait_until(attempt, "the earlier client is gone")
