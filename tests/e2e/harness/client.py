"""An HTTP client for one of the server's listeners. It checks every reply against the contract."""

import http.client
import json
import uuid
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from harness.waiting import PATIENCE, scaled

DEFAULT = object()


@dataclass(repr=False)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def __repr__(self):
        return f"<{self.status} {self.body[:1000]!r}>"

    @property
    def media_type(self):
        return self.headers.get_content_type()

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        """The error's members, in whichever shape it came."""
        return self.json.get("error", self.json)

    @property
    def details(self):
        details = self.error.get("details", {})
        return details if isinstance(details, dict) else {d["key"]: d["value"] for d in details}

    def expect(self, status):
        """Returns the JSON body."""
        assert self.status == status, self
        return self.json

    def expect_error(self, status, code, **details):
        assert self.status == status, self
        assert self.error["code"] == code, self
        assert details.items() <= self.details.items(), self
        return self


class Client:
    def __init__(self, url, token=None, contract=None):
        parts = urlsplit(url)
        assert parts.hostname == "127.0.0.1", "the tests talk to loopback only"
        self.url = url
        self.address = (parts.hostname, parts.port)
        self.token = token
        self.contract = contract

    def send(self, method, path, body=None, *, token=DEFAULT, key=DEFAULT, headers=None):
        """Returns the connection and the response, whose body is unread.

        A `body` that is not bytes is sent as JSON. A mutation gets a new idempotency key unless
        one is given. None for `token` or `key` leaves that header out.
        """
        if token is DEFAULT:
            token = self.token
        if key is DEFAULT:
            key = None if method in ("GET", "HEAD") else str(uuid.uuid4())
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = {
            "Authorization": None if token is None else f"Bearer {token}",
            "Idempotency-Key": key,
            "Content-Type": None if body is None else "application/json",
            **(headers or {}),
        }

        connection = http.client.HTTPConnection(*self.address, timeout=scaled(PATIENCE))
        try:
            connection.request(
                method, path, body, {name: v for name, v in headers.items() if v is not None}
            )
            return connection, connection.getresponse()
        except BaseException:
            connection.close()
            raise

    def checked(self, method, path, response, body):
        reply = Reply(response.status, response.headers, body)
        if self.contract:
            self.contract.check_reply(method, path, reply)
        if "Retry-After" in reply.headers:
            assert int(reply.headers["Retry-After"]) >= 1
            assert reply.media_type != "application/json" or reply.error["retryable"], reply
        return reply

    def request(self, method, path, body=None, **options):
        connection, response = self.send(method, path, body, **options)
        try:
            return self.checked(method, path, response, response.read())
        finally:
            response.close()
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def pages(self, path, limit):
        """Yields the items of each page of a collection."""
        query = f"?limit={limit}"
        while True:
            page = self.get(path + query).expect(200)
            yield page["data"]
            if page["next_cursor"] is None:
                return
            query = f"?limit={limit}&cursor={page['next_cursor']}"
