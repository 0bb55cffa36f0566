"""The events of an operation, and of all a sandbox's operations, as pages and as streams."""

import contextlib
import http.client

import pytest

from harness.feed import ACCEPT, Feed, all_events
from harness.ids import unknown_id
from harness.waiting import PATIENCE, scaled, wait_until

SUCCESS = ["operation.created", "operation.claimed", "operation.completed"]
FEEDS_MAX = 512


def events_path(operation_id):
    return f"/v1/operations/{operation_id}/events"


def test_operation_tells_its_steps_in_pages(api, sandbox):
    operation = sandbox.act("pause")

    first, second = api.pages(events_path(operation["id"]), 2)

    events = first + second
    assert [(each["sequence"], each["event_type"]) for each in events] == [*enumerate(SUCCESS, 1)]
    assert {each["operation_id"] for each in events} == {operation["id"]}
    assert events[-1]["event"] == {
        "kind": "pause_sandbox",
        "cause": "request",
        "state": "succeeded",
        "sandbox_id": sandbox.id,
        "sandbox_state": "paused",
        "message": None,
    }


def test_failed_operations_last_event_says_why(server):
    _, operation_id = server.begin_create(template="absent")

    last = Feed(server.api, events_path(operation_id)).finish().data[-1]

    assert last["event_type"] == "operation.failed"
    assert last["event"]["message"] == server.outcome(operation_id)["terminal_error"]["message"]


def test_operations_stream_ends_with_it_and_can_be_resumed(server):
    _, operation_id = server.begin_create()
    path = events_path(operation_id)

    feed = Feed(server.api, path).finish()

    assert [(frame["id"], frame["type"]) for frame in feed.frames] == [*enumerate(SUCCESS, 1)]
    assert feed.data == server.api.get(path).expect(200)["data"]
    for last_id in (0, 2, 3, 2**63 - 1):
        assert Feed(server.api, path, last_id).finish().frames == feed.frames[last_id:]


def test_sandboxs_stream_follows_it_until_it_is_deleted(server, sandbox):
    path = f"{sandbox.path}/lifecycle-events"
    feed = Feed(server.api, path, all_events(sandbox)[-1]["position"])

    server.create()
    sandbox.act("pause")
    assert [feed.read()["type"] for _ in SUCCESS] == SUCCESS
    sandbox.delete()
    feed.finish()

    kinds = [event["event"]["kind"] for event in feed.data]
    assert kinds == ["pause_sandbox"] * 3 + ["delete_sandbox"] * 3
    assert [frame["id"] for frame in feed.frames] == [event["position"] for event in feed.data]
    pages = list(server.api.pages(path, 3))
    assert pages[1:] == [feed.data[:3], feed.data[3:]]


def test_bad_request_for_a_stream_is_refused_before_it_opens(api, sandbox):
    path = f"{sandbox.path}/lifecycle-events"

    api.get(events_path(unknown_id("op")), headers=ACCEPT).expect_error(404, "not_found")
    for bad in ("-1", "x", str(2**63)):
        reply = api.get(path, headers=ACCEPT | {"Last-Event-ID": bad})
        reply.expect_error(400, "invalid_request", field="Last-Event-ID")

    cursor = api.get(f"{path}?limit=1").json["next_cursor"]
    other = events_path(all_events(sandbox)[0]["operation_id"])
    api.get(f"{other}?cursor={cursor}").expect_error(400, "invalid_request", field="cursor")


def test_head_of_a_stream_frees_its_connection(api, sandbox):
    headers = ACCEPT | {"Authorization": f"Bearer {api.token}"}
    connection = http.client.HTTPConnection(*api.address, timeout=scaled(PATIENCE))

    with contextlib.closing(connection):
        for suffix in ("lifecycle-events", "metrics-stream", "stats"):
            connection.request("HEAD", f"{sandbox.path}/{suffix}", headers=headers)
            response = connection.getresponse()
            assert (response.status, response.read()) == (200, b"")


@pytest.mark.heavy
def test_streams_are_limited_and_resumable_after_a_restart(fresh_server):
    server = fresh_server
    sandbox = server.create()
    path, seen = f"{sandbox.path}/lifecycle-events", all_events(sandbox)[-1]["position"]

    def try_one_more():
        return server.api.request("HEAD", path, headers=ACCEPT).status

    connection, response = server.api.send("GET", path, headers=ACCEPT)
    with contextlib.ExitStack() as feeds:
        for _ in range(FEEDS_MAX - 1):
            feeds.enter_context(Feed(server.api, path, seen))
        server.api.get(path, headers=ACCEPT).expect_error(429, "rate_limited")
        assert sandbox.state == "running"
    wait_until(lambda: try_one_more() == 200, "the closed streams are given up")

    server.stop()
    with contextlib.closing(connection), pytest.raises(http.client.IncompleteRead):
        response.read()

    server.start()
    sandbox.act("pause")
    with Feed(server.api, path, seen) as resumed:
        while resumed.read()["data"]["event"]["sandbox_state"] != "paused":
            pass
    assert resumed.data == all_events(sandbox)[len(SUCCESS) :]
