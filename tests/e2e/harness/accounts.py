"""Organisations other than the managing one, their users, and clients that act for them."""

import copy
import uuid

from harness.client import Client

ADMIN = "/admin/api/v1"
MANAGING = "00000000-0000-7000-8000-000000000000"
PASSWORD = "correct horse battery"


def client_with(server, token):
    return Client(server.api.url, token, server.api.contract)


def seen_with(server, token):
    """The Server as the holder of `token` sees it: create(), sandbox_ids() and so on use that.

    Only the original is started and stopped, and after a restart this must be made again.
    """
    view = copy.copy(server)
    view.token = token
    view.api = client_with(server, token)
    return view


def managing_key(server, role):
    """A key of a new user of the managing organisation."""
    path = f"{ADMIN}/orgs/{MANAGING}"
    body = {"email": f"{uuid.uuid4().hex[:12]}@local", "display_name": "Someone", "role": role}
    user = server.api.post(f"{path}/users", body).expect(201)["id"]
    key = server.api.post(f"{path}/api-keys", {"name": "test", "user_id": user})
    return key.expect(201)["secret"]


class Organisation:
    """A new one, with an admin who has no password, and a key of that admin's.

    `token` is the key, `api` a client with it, and `server` the server as seen_with() it.
    """

    def __init__(self, server, slug=None, **fields):
        self._operator = server
        self.slug = slug or f"org-{uuid.uuid4().hex[:12]}"
        body = {"name": self.slug, "slug": self.slug} | fields
        self.id = server.api.post(f"{ADMIN}/orgs", body).expect(201)["id"]
        self.path = f"{ADMIN}/orgs/{self.id}"

        self.admin = self.add_user("organization_admin")
        self.token = self.add_key(user_id=self.admin["id"])["secret"]
        self.server = seen_with(server, self.token)
        self.api = self.server.api

    def add_user(self, role="member", **fields):
        email = f"{uuid.uuid4().hex[:12]}@{self.slug}.example"
        body = {"email": email, "display_name": "Someone", "role": role} | fields
        return self._operator.api.post(f"{self.path}/users", body).expect(201)

    def add_key(self, **fields):
        """Returns `api_key` and `secret`. Without a `user_id`, it is a member's."""
        body = {"name": "test"} | fields
        return self._operator.api.post(f"{self.path}/api-keys", body).expect(201)

    def member(self, **fields):
        """A client with a new key."""
        return client_with(self._operator, self.add_key(**fields)["secret"])

    def delete(self):
        """Does not wait for what it owns to be erased."""
        return self._operator.api.delete(self.path).expect(202)
