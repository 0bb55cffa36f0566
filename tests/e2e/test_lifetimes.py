"""A lifetime is on record, so it needs no server to have been running."""

import contextlib
import sqlite3

from harness.client import Client
from harness.waiting import wait_until


def test_deadline_that_passed_while_the_server_was_down_is_met(fresh_server):
    server = fresh_server
    sandbox = server.create()
    e2b = Client(server.api.url, server.token)
    assert e2b.post(f"/sandboxes/{sandbox.id}/timeout", {"timeout": 3600}).status == 204

    server.kill()
    with contextlib.closing(sqlite3.connect(server.data_dir / "berth.db")) as database, database:
        database.execute(
            "UPDATE sandboxes SET ends_at = ends_at - :hour, due_at = due_at - :hour",
            {"hour": 3600 * 1000},
        )
    server.start()

    wait_until(lambda: server.sandbox_ids() == [], "the sandbox is deleted")
    last = server.api.get(f"{sandbox.path}/audit").expect(200)["data"][-1]["event"]
    assert (last["action"], last["cause"]) == ("delete", "lifetime")
