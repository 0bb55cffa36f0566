"""A client that does what the API asks of one: after a failure it sends the same request again."""

import http.client
import itertools
import uuid

from harness.client import DEFAULT, Client
from harness.waiting import wait_until

BROKEN = (OSError, http.client.HTTPException)


class Balancer(Client):
    """Takes the clients in turn, and tries again after a broken connection or a 503.

    A request keeps its idempotency key. Its `url` is the first client's.
    """

    def __init__(self, clients):
        super().__init__(clients[0].url, clients[0].token, clients[0].contract)
        self._clients = itertools.cycle(clients)

    def _insist(self, attempt, method, path, key):
        if key is DEFAULT:
            key = None if method in ("GET", "HEAD") else str(uuid.uuid4())
        failure = None

        def succeeds():
            nonlocal failure
            try:
                return attempt(next(self._clients), key)
            except BROKEN as error:
                failure = error
                return None

        try:
            return wait_until(succeeds, f"{method} {path} is answered")
        except AssertionError as error:
            raise error from failure

    def request(self, method, path, body=None, *, key=DEFAULT, **options):
        def attempt(client, key):
            reply = client.request(method, path, body, key=key, **options)
            if reply.status == 503:
                raise http.client.HTTPException(reply)
            return reply

        return self._insist(attempt, method, path, key)

    def send(self, method, path, body=None, *, key=DEFAULT, **options):
        def attempt(client, key):
            connection, response = client.send(method, path, body, key=key, **options)
            if response.status == 503:
                with response:
                    refusal = response.read()
                connection.close()
                raise http.client.HTTPException(refusal)
            return connection, response

        return self._insist(attempt, method, path, key)
