"""Reads a process's stream of server-sent events, checking each frame."""

import base64
import json
import time

from harness.waiting import PATIENCE, scaled

OUTPUT = ("stdout", "stderr")


class Stream:
    """Keeps what it has read. A frame is its JSON object plus "id" and, for output, "data"."""

    def __init__(self, connection, response, contract):
        self._connection = connection
        self._response = response
        self._contract = contract
        self.headers = response.headers
        self.frames = []
        self.comments = 0
        self.last_id = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._response.close()
        self._connection.close()

    def read(self, seconds=PATIENCE):
        """The next frame, or None at the end of the stream."""
        deadline = time.monotonic() + scaled(seconds)
        fields = {}
        while line := self._response.readline():
            assert time.monotonic() < deadline, f"no frame came after {self.types[-5:]}"
            name, _, value = line.decode().rstrip("\r\n").partition(":")
            if name:
                fields[name] = value.removeprefix(" ")
            elif line.startswith(b":"):
                self.comments += 1
            elif fields:
                return self._accept(fields)
        assert not fields, "the stream ended inside a frame"
        return None

    def _has_id(self, frame):
        return frame["type"] in (*OUTPUT, "resync_required")

    def _accept(self, fields):
        frame = json.loads(fields["data"])
        self._contract.check_frame(frame)
        assert frame["type"] == fields["event"]
        assert ("id" in fields) == self._has_id(frame), fields

        if "id" in fields:
            frame["id"] = int(fields["id"])
            assert self.last_id is None or self.last_id < frame["id"], "ids must rise"
            assert frame["id"] < 2**53
            self.last_id = frame["id"]
        if frame["type"] in OUTPUT:
            frame["data"] = base64.b64decode(frame.pop("data_base64"), validate=True)
        self.frames.append(frame)
        return frame

    def read_until(self, text):
        """Reads until standard output holds these bytes."""
        while text not in self.stdout:
            assert self.read(), f"the stream ended without {text!r}: {self}"
        return self

    def finish(self, seconds=PATIENCE):
        """Reads until the server ends the stream."""
        with self:
            while self.read(seconds):
                pass
        return self

    def of_type(self, *types):
        return [frame for frame in self.frames if frame["type"] in types]

    @property
    def types(self):
        return [frame["type"] for frame in self.frames]

    @property
    def stdout(self):
        return b"".join(frame["data"] for frame in self.of_type("stdout"))

    @property
    def stderr(self):
        return b"".join(frame["data"] for frame in self.of_type("stderr"))

    @property
    def exit(self):
        """The process_exited frame."""
        exits = self.of_type("process_exited")
        assert len(exits) == 1, self
        return exits[0]

    @property
    def outcome(self):
        return self.exit["status"], self.exit["exit_code"]

    def __repr__(self):
        others = [frame for frame in self.frames if frame["type"] not in OUTPUT]
        return f"<stdout={self.stdout[-1000:]!r} stderr={self.stderr[-2000:]!r} {others[-6:]}>"
