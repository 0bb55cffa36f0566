"""File-watch sessions, over server-sent events and the WebSocket, and `berth watch`."""

import base64
import json
import signal

import pytest

from harness.program import finish
from harness.waiting import wait_until
from harness.watch import Watch, read_events

HOME = "/home/user"


def reasons(stream):
    return [(each["type"], each.get("reason")) for each in stream.frames[1:]]


def count_inotify_instances(sandbox):
    return int(sandbox.output("ls -l /proc/1/fd | grep -c inotify || :", user="root"))


@pytest.fixture(scope="class")
def shared(_shared_server):
    sandbox = _shared_server.create()
    yield sandbox
    sandbox.delete()


class TestInOneSandbox:
    def test_revoking_ends_the_stream_and_the_guests_watcher(self, shared):
        watch = Watch.on(shared, "~")
        stream = watch.listen()
        watch.try_listen().expect_error(409, "conflict")
        assert count_inotify_instances(shared) == 1

        assert watch.revoke()["target_path"] == "~"
        assert reasons(stream.finish()) == [("closed", "revoked")]
        assert count_inotify_instances(shared) == 0

    def test_a_tree_is_watched_with_its_new_folders_until_it_is_removed(self, shared):
        root = f"{HOME}/tree"
        shared.output("mkdir -p tree/old; ln -s tree link")
        stream = Watch.on(shared, "link", recursive=True).listen()

        shared.output("cd tree/old; echo x >a; chmod 600 a; mv a b; rm b; : >../end")
        assert read_events(stream, "end") == [
            ("created", f"{root}/old/a"),
            ("modified", f"{root}/old/a"),
            ("chmod", f"{root}/old/a"),
            ("renamed", f"{root}/old/a"),
            ("created", f"{root}/old/b"),
            ("removed", f"{root}/old/b"),
            ("created", f"{root}/end"),
        ]
        assert [each["seq"] for each in stream.frames[1:]] == list(range(1, 8))

        shared.output("mkdir -p a/b; : >a/b/$(printf 'caf\\351'); mv a tree")
        names = ["a", "a/b", "a/b/caf\ufffd"]
        assert read_events(stream, "\ufffd") == [("created", f"{root}/{each}") for each in names]
        assert base64.b64decode(stream.frames[-1]["path_base64"]).endswith(b"/caf\xe9")

        shared.output("rm -r tree")
        last, closed = stream.finish().frames[-2:]
        assert (last["kind"], last["path"], closed["reason"]) == ("removed", root, "backend_closed")

    def test_the_websocket_has_the_same_events_and_takes_no_input(self, shared):
        shared.output("mkdir -p flat/below")
        with Watch.on(shared, f"{HOME}/flat").attach(by="frame") as stream:
            assert stream.read()["type"] == "attached"
            shared.output(": >flat/below/unheard; : >flat/heard")
            assert read_events(stream, "heard") == [("created", f"{HOME}/flat/heard")]

            assert stream.answer(stream.send("heartbeat"))["type"] == "control_accepted"
            assert stream.answer(stream.input(b"x"))["code"] == "input_not_supported"
            stream.send("close")
            assert stream.finish().frames[-1]["reason"] == "client_closed"

    def test_a_replay_says_when_the_guest_has_not_kept_everything(self, shared):
        deep = "/dev/shm/" + "/".join(["d" * 250] * 14)
        shared.output(f"mkdir -p {deep}")
        watch = Watch.on(shared, "/dev/shm", recursive=True)
        watch.listen().close()
        shared.output(f"cd {deep}; for each in $(seq 200) end; do : >$each; done")

        with watch.listen() as stream:
            assert stream.read()["reason"] == "cursor_out_of_window"
            assert 50 < len(read_events(stream, "end")) < 200
            assert stream.frames[-1]["seq"] == 201

    def test_what_cannot_be_watched_is_refused(self, shared):
        Watch.on(shared, "missing").try_listen().expect_error(404, "not_found", resource="path")
        refusal = Watch.on(shared, ".profile").try_listen().expect_error(400, "invalid_request")
        assert "not a folder" in refusal.error["message"]

        for body, status in [({}, 422), ({"path": ""}, 400), ({"path": "a" * 4096}, 400)]:
            reply = shared.server.api.post(f"{shared.path}/file-watch-sessions", body)
            reply.expect_error(status, "invalid_request", field="path")

    def test_berth_watch_prints_changes_until_the_folder_goes(self, shared, launch):
        shared.output("mkdir -p shown/below")
        environment = shared.server.client_environment()
        watching = launch("watch", shared.id, "shown", "--json", env=environment)
        assert b"watching" in watching.stderr.readline()

        shared.output(": >shown/below/a; rm -r shown")
        result = finish(watching)
        events = [json.loads(line) for line in result.stdout.splitlines()]
        assert (events[0]["kind"], events[0]["path"]) == ("created", f"{HOME}/shown/below/a")
        assert (result.returncode, events[-1]["path"]) == (0, f"{HOME}/shown")

    def test_berth_watch_leaves_no_session_behind(self, shared, launch):
        def live():
            listed = shared.server.api.get(f"{shared.path}/sessions?kind=file_watch").expect(200)
            return {each["id"] for each in listed["data"] if each["state"] != "revoked"}

        def stop_reading(watching):
            watching.stdout.close()
            shared.output(": >unread")

        before = live()
        for leave, number in [
            (lambda watching: watching.terminate(), signal.SIGTERM),
            (stop_reading, signal.SIGPIPE),
        ]:
            watching = launch("watch", shared.id, env=shared.server.client_environment())
            assert b"watching" in watching.stderr.readline()
            assert len(live() - before) == 1
            leave(watching)

            wait_until(lambda process=watching: process.poll() is not None, "it has ended")
            assert (watching.returncode, watching.stderr.read()) == (-number, b"")
            assert live() - before == set()


def test_a_stream_goes_on_through_the_lifecycle_and_a_rollback_is_a_resync(sandbox):
    stream = Watch.on(sandbox, HOME).listen()
    sandbox.snapshot("early")
    for action in ("pause", "suspend"):
        sandbox.act(action)
        sandbox.act("wake")
        sandbox.output(f": >{action}")
        assert read_events(stream, action) == [("created", f"{HOME}/{action}")]

    sandbox.rollback("early")
    assert stream.read()["reason"] == "file_watch_restarted"
    sandbox.output(": >rewound")
    assert read_events(stream, "rewound") == [("created", f"{HOME}/rewound")]

    sandbox.delete()
    assert stream.finish().types[-1] == "closed"


def test_after_a_restart_of_the_server_a_client_resyncs_or_has_a_replay(fresh_server):
    sandbox = fresh_server.create()
    watch = Watch.on(sandbox, HOME)
    with watch.listen() as first:
        sandbox.output(": >before")
        read_events(first, "before")
        fresh_server.kill()
    fresh_server.start()
    sandbox.output(": >between")

    with watch.listen(first.last_id) as resumed:
        resync = resumed.read()
        assert (resync["reason"], resync["id"]) == ("file_watch_restarted", first.last_id + 1)
        sandbox.output(": >after")
        assert read_events(resumed, "after") == [("created", f"{HOME}/after")]

    with watch.listen() as replayed:
        paths = [path for _, path in read_events(replayed, "after")]
        assert paths == [f"{HOME}/{each}" for each in ("before", "between", "after")]


@pytest.mark.heavy
@pytest.mark.slow
def test_the_limits_on_folders_and_watchers_hold_and_room_is_made(sandbox):
    """A guest of 512 MiB can watch about 15,000 folders."""
    sandbox.output("mkdir -p big/a big/b; cd big/a; mkdir $(seq 9000)")
    abandoned = Watch.on(sandbox, "big", recursive=True)
    abandoned.listen().close()
    wait_until(lambda: abandoned.get()["state"] == "reconnecting", "it has no reader")

    stream = Watch.on(sandbox, "big", recursive=True).listen()
    assert count_inotify_instances(sandbox) == 1
    refusal = abandoned.try_listen().expect_error(409, "conflict")
    assert "too many folders" in refusal.error["message"]

    growing = sandbox.command("cd big/b; mkdir $(seq 9000)").attach()
    assert "more folders than" in stream.finish().of_type("error")[0]["message"]
    assert growing.finish().outcome == ("exited", 0)

    streams = [Watch.on(sandbox, "big").listen() for _ in range(32)]
    Watch.on(sandbox, "big").try_listen().expect_error(429, "rate_limited")
    for each in streams:
        each.close()
