"""Sessions: making, listing and revoking them."""

import contextlib
import json
import re
import sqlite3
import time

import pytest
from websockets.exceptions import ConnectionClosed

from harness.attach import Session
from harness.ids import UUID7, unknown_id
from harness.program import finish
from harness.waiting import scaled, wait_until

SLEEPER = ["sh", "-c", "echo up; exec sleep infinity"]


def test_sessions_of_all_kinds_are_listed_newest_first(api, sandbox):
    kinds = ("terminal", "process", "terminal", "process")
    made = [Session.create(sandbox, kind, command=["true"]) for kind in kinds]
    path = f"{sandbox.path}/sessions"

    listed = [item for page in api.pages(path, 3) for item in page]
    assert listed == [{**each.created, "attach": None} for each in reversed(made)]
    assert listed[0] == made[-1].get()
    terminals = api.get(f"{path}?kind=terminal").expect(200)["data"]
    assert [each["id"] for each in terminals] == [made[2].id, made[0].id]

    terminal = made[0].created
    assert re.fullmatch(f"term_{UUID7}", terminal["id"])
    assert (terminal["state"], terminal["scopes"]) == ("pending", ["terminal:connect"])
    assert terminal["attach"]["events_url"] is None

    api.get(f"{path}?kind=shell").expect_error(400, "invalid_request", field="kind")
    api.get(f"{path}/term_1").expect_error(400, "invalid_request", field="session_id")
    api.get(f"{path}/{unknown_id('term')}").expect_error(404, "not_found")
    api.post(f"{path}/{unknown_id('port')}:token").expect_error(404, "not_found")
    api.get(f"/v1/sandboxes/{unknown_id('sbx')}/sessions").expect_error(404, "not_found")
    reply = api.post(f"{sandbox.path}/terminal-sessions", {"size": {"cols": 80}})
    reply.expect_error(400, "invalid_request", field="size")


def test_replay_gives_the_same_session_with_a_new_token(api, sandbox):
    path = f"{sandbox.path}/terminal-sessions"
    first, second = (Session(sandbox, api.post(path, key=sandbox.id).expect(201)) for _ in "12")

    assert first.id == second.id
    first.try_attach().expect_error(401, "unauthorized")
    other = api.post(path, {"size": {"cols": 1, "rows": 1}}, key=sandbox.id)
    other.expect_error(409, "idempotency_conflict")

    second.revoke()
    api.post(path, key=sandbox.id).expect_error(409, "conflict", reason="session_ended")


def test_state_follows_the_client_and_the_process(sandbox):
    session = Session.create(sandbox, "process", command=["cat"], stdin=True)
    lost = Session.create(sandbox, "terminal")

    def progress():
        now = session.get()
        return now["state"], now["reconnect_count"]

    assert progress() == ("pending", 0)
    with session.attach():
        assert progress() == ("open", 0)
    wait_until(lambda: progress() == ("reconnecting", 0), "the server sees the client leave")

    session.renew()
    stream = session.attach()
    assert progress() == ("open", 1)
    stream.send("close_stdin")
    stream.finish()
    assert progress() == ("closed", 1)

    sandbox.act("kill")
    assert lost.get()["state"] == "closed"


def test_revoking_ends_streams_and_tokens_but_not_processes(server, sandbox):
    command = sandbox.command(SLEEPER)
    watched = Session(sandbox, command.created)
    terminal = Session.create(sandbox, "terminal", command=SLEEPER)
    pending = Session.create(sandbox, "process", command=SLEEPER)
    streams = [command.attach().read_until(b"up"), terminal.attach().read_until(b"up")]

    elsewhere = server.create()
    server.api.delete(f"{elsewhere.path}/sessions/{watched.id}").expect_error(404, "not_found")
    revoked = watched.revoke()
    sandbox.act("pause")
    terminal.revoke()
    pending.revoke()

    for stream in streams:
        assert stream.finish().frames[-1] == {"type": "closed", "reason": "revoked"}
    assert revoked["state"] == "revoked"
    assert watched.revoke() == watched.get() == revoked

    sandbox.act("wake")
    for session in (watched, terminal, pending):
        session.try_attach().expect_error(401, "unauthorized")
        reply = server.api.post(f"{session.path}:token")
        reply.expect_error(409, "conflict", reason="session_ended")
    assert sandbox.running_ids() == [command.id, terminal.id]

    trail = server.api.get(f"{sandbox.path}/audit").expect(200)["data"]
    events = [each["event"] for each in trail if each["event"].get("session_id") == terminal.id]
    assert [(each["action"], each.get("input")) for each in events] == [
        ("run", "terminal"),
        ("revoke_session", None),
    ]


def test_revoking_stops_the_input_of_a_client_that_reads_nothing(sandbox):
    script = "yes & echo $! >talker; exec cat >heard"
    session = Session.create(sandbox, "process", command=["sh", "-c", script], stdin=True)

    with session.attach(max_queue=1, close_timeout=0) as stream:
        stream.input(b"before")
        wait_until(lambda: sandbox.run("cat heard").stdout == b"before", "the input is there")
        session.revoke()
        with contextlib.suppress(ConnectionClosed):
            stream.input(b" after")
        assert sandbox.output("kill $(cat talker); cat heard") == "before"


@pytest.mark.heavy
def test_expiry_ends_a_watch_but_not_a_terminal(server, sandbox):
    watch = Session.create(sandbox, "file-watch", path="/tmp")
    terminal = Session.create(sandbox, "terminal", command=["cat"])
    with contextlib.closing(sqlite3.connect(server.data_dir / "berth.db")) as database, database:
        soon = int(1000 * (time.time() + scaled(5)))
        database.execute("UPDATE sessions SET expires_at = ?", (soon,))

    with terminal.attach() as typing:
        assert watch.attach().finish().frames[-1] == {"type": "closed", "reason": "token_expired"}
        assert typing.answer(typing.input(b"still here"))["type"] == "input_accepted"
        assert (watch.get()["state"], terminal.get()["state"]) == ("closed", "open")
    watch.try_attach().expect_error(401, "unauthorized")


@pytest.mark.heavy
def test_sandbox_has_a_limited_number_of_sessions_for_ports(api, sandbox):
    made = [Session.create(sandbox, "port", port=80) for _ in range(1024)]

    api.post(f"{sandbox.path}/port-sessions", {"port": 80}).expect_error(429, "rate_limited")
    assert sandbox.output("echo ok") == "ok"
    made[0].revoke()
    Session.create(sandbox, "port", port=80)


@pytest.mark.heavy
def test_sandbox_has_a_limited_number_of_streams(sandbox):
    def start():
        return Session.create(sandbox, "process", command=["cat"], stdin=True)

    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(start().attach()) for _ in range(512)]
        last = start()
        last.try_attach().expect_error(429, "rate_limited", reason="too_many_streams")
        assert last.get()["state"] == "pending"

        streams[0].send("close_stdin")
        assert streams[0].finish().outcome == ("exited", 0)
        with last.attach() as stream:
            stream.input(b"room")
            stream.read_until(b"room")


def test_command_line_lists_and_revokes_sessions(server, sandbox, launch):
    def berth(*words):
        return finish(launch("sessions", *words, env=server.client_environment()))

    terminal = Session.create(sandbox, "terminal")
    kept = Session.create(sandbox, "process", command=["true"])

    rows = [line.split()[:3] for line in berth(sandbox.id).stdout.decode().splitlines()]
    assert rows == [
        ["SESSION", "KIND", "STATE"],
        [kept.id, "process", "pending"],
        [terminal.id, "terminal", "pending"],
    ]

    assert berth("revoke", sandbox.id, terminal.id[:-3], "port_0").returncode == 3
    assert berth(sandbox.id, "--quiet").stdout.decode().split() == [kept.id]
    everything = json.loads(berth(sandbox.id, "--ended", "--json").stdout)
    assert [each["state"] for each in everything] == ["pending", "revoked"]
