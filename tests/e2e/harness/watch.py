"""File-watch sessions, as a client sees them."""

import contextlib

from harness.attach import Session
from harness.stream import Stream
from harness.waiting import wait_until


def read_events(stream, last_path):
    """The kinds and paths of the coming file events, up to the first for a path that ends so."""
    events = []
    while not (events and events[-1][1].endswith(last_path)):
        frame = stream.read()
        assert frame and frame["type"] == "file_event", (frame, events)
        events.append((frame["kind"], frame["path"]))
    return events


class WatchStream(Stream):
    def _has_id(self, frame):
        return frame["type"] != "attached"


class Watch(Session):
    @classmethod
    def on(cls, sandbox, path, **fields):
        return cls.create(sandbox, "file-watch", path=path, **fields)

    def try_listen(self, last_id=None):
        """A WatchStream past its `attached` frame, or the Reply that refused it."""
        client, path = self.server.data_plane, self.created["attach"]["events_url"]
        headers = {"Last-Event-ID": None if last_id is None else str(last_id)}
        connection, response = client.send("GET", path, token=self.token, headers=headers)
        if response.status != 200:
            with contextlib.closing(connection):
                return client.checked("GET", path, response, response.read())
        stream = WatchStream(connection, response, client.contract)
        assert stream.read()["type"] == "attached"
        return stream

    def listen(self, last_id=None):
        """Tries again while the server has yet to notice that an earlier reader left."""

        def attempt():
            result = self.try_listen(last_id)
            assert isinstance(result, Stream) or result.error["retryable"], result
            return isinstance(result, Stream) and result

        return wait_until(attempt, "the earlier reader is gone")
