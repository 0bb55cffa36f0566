"""Reads the management API's server-sent events: operations' events, and metrics."""

import json

from harness.stream import Stream

ACCEPT = {"Accept": "text/event-stream"}
SCHEMAS = {"metrics": "Stats", "error": "StreamError"}


class Feed(Stream):
    """A frame is {"type": the event's name, "id": its id or None, "data": its JSON}."""

    def __init__(self, api, path, last_id=None):
        resume = {"Last-Event-ID": None if last_id is None else str(last_id)}
        connection, response = api.send("GET", path, headers=ACCEPT | resume)
        super().__init__(connection, response, api.contract)
        assert response.status == 200, response.read()
        assert api.checked("GET", path, response, b"").media_type == "text/event-stream"

    def _accept(self, fields):
        data = json.loads(fields["data"])
        self._contract.check_value(SCHEMAS.get(fields["event"], "Event"), data)
        self.last_id = int(fields["id"]) if "id" in fields else None
        self.frames.append({"type": fields["event"], "id": self.last_id, "data": data})
        return self.frames[-1]

    @property
    def data(self):
        return [frame["data"] for frame in self.frames]


def all_events(sandbox):
    """Of all the sandbox's operations, oldest first."""
    pages = sandbox.server.api.pages(f"{sandbox.path}/lifecycle-events", 1000)
    return [event for page in pages for event in page]
