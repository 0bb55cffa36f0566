"""Idempotency-Key: a mutation can be repeated without being done twice."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.sandbox import Command

CREATE = {"template": "seed:latest"}

# Each row is a method, what follows a sandbox's path, and two bodies that mean different things.
WITH_BODIES = [
    ("PATCH", "", {"metadata": {"a": 1}}, {"metadata": {"a": 2}}),
    ("POST", ":set_timeout", {"timeout": "1h"}, {"timeout": "2h"}),
    ("POST", ":enable_snapshots", {"retain": 1}, {"retain": 2}),
    ("POST", "/snapshots", {"label": "a"}, {"label": "b"}),
    ("POST", ":rollback", {"snapshot_name": "a"}, {"snapshot_name": "b"}),
    ("POST", ":fork", {"count": 1}, {"count": 2}),
]


@pytest.fixture
def key():
    return str(uuid.uuid4())


def ids(reply):
    accepted = reply.expect(202)
    return accepted["sandbox_id"], accepted["operation_id"]


def test_mutations_need_a_key(server, sandbox):
    calls = [
        ("POST", "/v1/sandboxes", CREATE),
        ("POST", f"{sandbox.path}/commands", {"command": ["true"]}),
        *(("POST", f"{sandbox.path}:{action}", None) for action in ("pause", "suspend", "wake")),
        *((method, sandbox.path + suffix, body) for method, suffix, body, _ in WITH_BODIES),
        ("DELETE", sandbox.path, None),
    ]

    for call in calls:
        reply = server.api.request(*call, key=None).expect_error(400, "invalid_request")
        assert "idempotency-key" in reply.error["message"].lower()
    assert server.sandbox_ids() == [sandbox.id]
    assert sandbox.state == "running"


@pytest.mark.parametrize("bad", ["", "k" * 1025, "caf\xe9"], ids=["empty", "long", "not ASCII"])
def test_malformed_key_is_refused(api, bad):
    api.post("/v1/sandboxes", CREATE, key=bad).expect_error(400, "invalid_request")


def test_key_may_be_1024_printable_characters(api, key):
    longest = f"{key} \t!~".ljust(1024, "k")

    assert len({ids(api.post("/v1/sandboxes", CREATE, key=longest)) for _ in range(2)}) == 1


def test_create_replays_before_and_after_it_has_finished(server, key):
    first = ids(server.api.post("/v1/sandboxes", CREATE, key=key))
    assert ids(server.api.post("/v1/sandboxes", CREATE, key=key)) == first

    server.succeed(first[1])
    assert ids(server.api.post("/api/v1/sandboxes", CREATE, key=key)) == first
    assert server.sandbox_ids() == [first[0]]


def test_simultaneous_replays_create_one_sandbox(server, key):
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(server.api.post, "/v1/sandboxes", CREATE, key=key) for _ in range(8)]

    ((sandbox_id, operation_id),) = {ids(call.result()) for call in calls}
    server.succeed(operation_id)
    assert server.sandbox_ids() == [sandbox_id]


def test_bodies_are_compared_as_parsed(api, key):
    body = {**CREATE, "env": {"A": "1", "B": "2"}, "metadata": {"x": 1, "y": True}}
    same = {"name": None, "metadata": {"y": True, "x": 1}, "env": {"B": "2", "A": "1"}, **CREATE}

    first = api.post("/v1/sandboxes", body, key=key)
    second = api.post("/v1/sandboxes", json.dumps(same, indent=4).encode(), key=key)

    assert ids(first) == ids(second)


def test_key_reused_with_another_body_is_a_conflict(server, key):
    sandbox_id, operation_id = ids(server.api.post("/v1/sandboxes", CREATE, key=key))
    changes = [
        {"template": "other"},
        {"name": "other"},
        {"env": {"A": "1"}},
        {"metadata": {"a": 1}},
        {"resources": {"vcpu": 2}},
        {"idle_timeout": "6h"},
        {"auto_lifecycle": {}},
    ]

    for change in changes:
        reply = server.api.post("/v1/sandboxes", CREATE | change, key=key)
        assert not reply.expect_error(409, "idempotency_conflict").error["retryable"]
    server.succeed(operation_id)
    assert server.sandbox_ids() == [sandbox_id]


def test_key_reused_for_another_sandbox_is_a_conflict(server, sandbox, key):
    other = server.create()

    for method, suffix, body in (
        ("POST", "/commands", {"command": ["true"]}),
        ("POST", ":pause", None),
        ("DELETE", "", None),
    ):
        assert server.api.request(method, sandbox.path + suffix, body, key=key).status < 300
        reply = server.api.request(method, other.path + suffix, body, key=key)
        reply.expect_error(409, "idempotency_conflict")
    assert other.state == "running"


def test_each_route_has_its_own_keys(api, key):
    sandbox_id, created = ids(api.post("/v1/sandboxes", CREATE, key=key))
    _, paused = ids(api.post(f"/v1/sandboxes/{sandbox_id}:pause", key=key))
    _, deleted = ids(api.delete(f"/v1/sandboxes/{sandbox_id}", key=key))

    assert len({created, paused, deleted}) == 3


def test_refused_request_does_not_use_up_its_key(api, key):
    api.post("/v1/sandboxes", {"template": ".."}, key=key).expect(400)
    api.post("/v1/sandboxes", CREATE, key=key).expect(202)


def test_replayed_action_is_not_done_again(server, sandbox, key):
    first = ids(server.api.post(f"{sandbox.path}:pause", key=key))
    sandbox.act("wake")

    assert ids(server.api.post(f"{sandbox.path}:pause", {"ignored": 1}, key=key)) == first
    assert sandbox.act("wake")["result"]["controller_response"]["already_completed"]


@pytest.mark.slow
def test_changes_with_a_body_are_done_once_and_tied_to_it(server, sandbox, key):
    for method, suffix, body, other in WITH_BODIES:
        path = sandbox.path + suffix
        first = server.api.request(method, path, body, key=key)
        assert first.status in (200, 202), first
        if first.status == 202:
            server.succeed(first.json["operation_id"])

        again = server.api.request(method, path, body, key=key).expect(first.status)
        assert again | {"operation": None} == first.json | {"operation": None}
        server.api.request(method, path, other, key=key).expect_error(409, "idempotency_conflict")

    assert len(server.sandbox_ids()) == 2
    assert len(server.snapshot_ids()) == 1


def test_delete_replays_once_the_sandbox_is_gone(server, sandbox, key):
    first = ids(server.api.delete(sandbox.path, key=key))
    server.succeed(first[1])

    assert ids(server.api.delete(sandbox.path, key=key)) == first
    server.api.delete(sandbox.path).expect_error(404, "not_found")


def test_command_replay_replaces_the_token_and_runs_once(api, sandbox, key):
    def post(script):
        return api.post(f"{sandbox.path}/commands", {"command": ["sh", "-c", script]}, key=key)

    script = "echo ran >>runs"
    first = Command(sandbox, post(script).expect(201))
    first.attach().finish()
    second = Command(sandbox, post(script).expect(201))

    assert second.id == first.id
    first.try_attach().expect_error(401, "unauthorized")
    assert second.attach().finish().outcome == ("exited", 0)
    assert sandbox.output(["cat", "runs"]) == "ran"
    post("echo other").expect_error(409, "idempotency_conflict")
