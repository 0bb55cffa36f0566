"""A sandbox's files, as a client sees them."""

import base64
import contextlib
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from harness.waiting import PATIENCE, scaled


def encoded(data):
    return base64.b64encode(data).decode()


class Files:
    def __init__(self, sandbox):
        self.sandbox = sandbox

    @property
    def api(self):
        return self.sandbox.server.api

    def call(self, verb, key=..., **fields):
        """Returns the Reply. `data` is sent as data_base64."""
        if "data" in fields:
            fields["data_base64"] = encoded(fields.pop("data"))
        options = {} if key is ... else {"key": key}
        return self.api.post(f"{self.sandbox.path}/files:{verb}", fields, **options)

    def do(self, verb, path, **fields):
        """For a call that must succeed."""
        return self.call(verb, path=path, **fields).expect(200)

    def stat(self, path, **fields):
        return self.do("stat", path, **fields)["entry"]

    def names(self, path, **fields):
        return [entry["name"] for entry in self.do("list", path, **fields)["entries"]]

    def url(self, path, **query):
        return f"{self.sandbox.path}/files?{urlencode({'path': path} | query)}"

    def put(self, path, data, **query):
        headers = {"Content-Type": "application/octet-stream"}
        return self.api.request("PUT", self.url(path, **query), data, key=None, headers=headers)

    def get(self, path, **query):
        return self.api.get(self.url(path, **query))

    def content(self, path, **query):
        reply = self.get(path, **query)
        assert reply.status == 200, reply
        return reply.body

    @contextlib.contextmanager
    def upload(self, path, length, **query):
        """Yields a connection on which the head of a PUT has been sent."""
        connection = http.client.HTTPConnection(*self.api.address, timeout=scaled(PATIENCE))
        with contextlib.closing(connection):
            connection.putrequest("PUT", self.url(path, **query))
            connection.putheader("Authorization", f"Bearer {self.api.token}")
            connection.putheader("Content-Length", length)
            connection.endheaders()
            yield connection

    @contextlib.contextmanager
    def download(self, path, **query):
        """Yields the response to a GET, with its body unread."""
        connection, response = self.api.send("GET", self.url(path, **query))
        with contextlib.closing(connection), response:
            assert response.status == 200, response.read()
            yield response

    @contextlib.contextmanager
    def busy_uploading(self):
        """Keeps writing a file and reading it back. A request may be turned away while the sandbox
        rests, but one that is let in must come out whole."""
        done = threading.Event()

        def was_served(reply):
            if reply.status != 200:
                reply.expect_error(409, "conflict", reason="sandbox_not_running")
                done.wait(0.05)
            return reply.status == 200

        def keep_uploading():
            sent = 0
            while not done.is_set():
                data = f"{sent:08}".encode() * 16384
                if was_served(self.put("busy", data)):
                    sent += 1
                    assert not was_served(reply := self.get("busy")) or reply.body == data
            return sent

        with ThreadPoolExecutor(1) as pool:
            uploading = pool.submit(keep_uploading)
            try:
                yield
            finally:
                done.set()
            assert uploading.result() > 0
