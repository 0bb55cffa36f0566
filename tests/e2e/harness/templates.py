"""Building templates through the admin API.

origin = origin_of(server, Image([busybox_layer()], user="app"))
digest = build(server, "tiny", recipe(origin, run("echo hello > /tmp/greeting")))
"""

import hashlib
import json

from harness.feed import ACCEPT
from harness.stream import Stream
from harness.waiting import PATIENCE, wait_until

ADMIN = "/admin/api/v1"


def upload(server, content):
    """Returns the blob's digest, as bare hex."""
    name = hashlib.sha256(content).hexdigest()
    headers = {"Content-Type": "application/octet-stream"}
    server.api.request("PUT", f"{ADMIN}/blobs/{name}", content, headers=headers).expect(201)
    return name


def origin_of(server, image):
    """Uploads an Image, and returns the origin that names it."""
    layers = [upload(server, each) for each in image.compressed]
    return {"from_layers": {"config_sha256": upload(server, image.config), "layer_sha256s": layers}}


def recipe(origin, *steps):
    """A string for `origin` is a template's reference."""
    if isinstance(origin, str):
        origin = {"from_template": {"base": origin}}
    return {"metadata": {"description": "made by a test"}, "origin": origin, "steps": list(steps)}


def run(command, **fields):
    return {"run": {"command": command, **fields}}


def set_runtime(*apps):
    return {"set_runtime": {"schema_version": 1, "apps": list(apps)}}


def start(server, name, recipe, **fields):
    """Submits a build, and waits for nothing."""
    reply = server.api.post(f"{ADMIN}/templates/{name}/builds", {"recipe": recipe, **fields})
    return Build(server, name, reply.expect(202)["job_id"])


def build(server, name, recipe, **fields):
    """Runs a build that must succeed, and returns its release's digest."""
    return start(server, name, recipe, **fields).succeed()


def delete(server, name):
    """Does nothing if there is no such template."""
    reply = server.api.delete(f"{ADMIN}/templates/{name}")
    assert reply.status in (204, 404), reply


class Build:
    """It outlasts its server's restart."""

    def __init__(self, server, name, job_id):
        self.server = server
        self.id = job_id
        self.path = f"{ADMIN}/templates/{name}/builds/{job_id}"

    def get(self):
        return self.server.api.get(self.path).expect(200)

    @property
    def lines(self):
        pages = self.server.api.pages(f"{self.path}/logs", 1000)
        return [line for page in pages for line in page]

    @property
    def log(self):
        return "\n".join(line["text"] for line in self.lines)

    def wait(self, seconds=4 * PATIENCE):
        """Waits for it to end, and returns its record."""
        wait_until(lambda: self.get()["completed_at"], f"{self.id} has ended", seconds)
        return self.get()

    def succeed(self, seconds=4 * PATIENCE):
        """Returns the release's digest."""
        record = self.wait(seconds)
        assert record["state"] == "succeeded", self.log
        return record["content_hash"]

    def fail(self):
        """Checks that it fails, and returns its message."""
        record = self.wait()
        assert (record["state"], record["content_hash"]) == ("failed", None), self.log
        return record["error"]

    def cancel(self):
        return self.server.api.post(f"{self.path}:cancel").expect(200)

    def follow(self, last_id=None):
        return LogStream(self.server.api, f"{self.path}/logs", last_id)


class LogStream(Stream):
    """A frame is {"type": "log" or "end", "data": its JSON}."""

    def __init__(self, api, path, last_id):
        resume = {"Last-Event-ID": None if last_id is None else str(last_id)}
        connection, response = api.send("GET", path, headers=ACCEPT | resume)
        super().__init__(connection, response, api.contract.admin)
        assert response.status == 200, response.read()

    def _accept(self, fields):
        data = json.loads(fields["data"])
        self._contract.check_value({"log": "BuildLine", "end": "Build"}[fields["event"]], data)
        self.last_id = int(fields["id"]) if "id" in fields else self.last_id
        self.frames.append({"type": fields["event"], "data": data})
        return self.frames[-1]
