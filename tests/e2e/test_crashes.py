"""The server is killed after each step of an operation, and the next one has to finish it.

Each scene sets the stage, yields a request, is sent the finished operation, checks what came of it,
and leaves the stage as it found it.
"""

import contextlib
import itertools
import os
import socket
import uuid
from pathlib import Path

import pytest

from harness.fuse import Fuse, Orphanage
from harness.leftovers import check_no_stray_files, check_none
from harness.marks import check_mark, check_mark_and_witness, mark, start_witness
from harness.sandbox import Sandbox, Snapshot
from harness.server import TEMPLATE, Server

pytestmark = pytest.mark.slow

STEPS = os.environ.get("BERTH_CRASH_STEPS") or "1"


def check_whole(sandbox):
    check_mark_and_witness(sandbox, "kept")


def check_copy(copy):
    check_whole(copy)
    copy.delete()


def create(server, _):
    operation = yield "POST", "/v1/sandboxes", {"template": TEMPLATE}
    created = Sandbox(server, operation["target_id"])
    assert created.output(["hostname"]) == created.id.replace("_", "-")
    created.delete()


def create_from_snapshot(server, subject):
    snapshot = subject.snapshot()
    operation = yield "POST", "/v1/sandboxes", {"snapshot_id": snapshot.id}
    check_copy(Sandbox(server, operation["target_id"]))
    snapshot.delete()


def suspend(_, subject):
    yield "POST", f"{subject.path}:suspend", None
    assert subject.state == "suspended"


def wake(_, subject):
    subject.act("suspend")
    yield "POST", f"{subject.path}:wake", None
    assert subject.state == "running"


def snapshot(server, subject):
    state = subject.state
    operation = yield "POST", f"{subject.path}/snapshots", {}
    taken = Snapshot(server, operation["result"]["snapshot_id"])
    assert (subject.state, server.snapshot_ids()) == (state, [taken.id])
    check_copy(server.create(snapshot_id=taken.id))
    taken.delete()


def fork(server, subject):
    state = subject.state
    operation = yield "POST", f"{subject.path}:fork", {"count": 2}
    children = server.children(operation)
    assert (subject.state, len(children)) == (state, 2)
    for child in children:
        check_copy(child)


def rollback(_, subject, state="running"):
    taken = subject.snapshot()
    mark(subject, "undone")
    if state == "suspended":
        subject.act("suspend")
    yield "POST", f"{subject.path}:rollback", {"snapshot_name": taken.id}
    assert subject.state == "running"
    taken.delete()


def delete(server, _):
    doomed = server.create()
    yield "DELETE", doomed.path, None


def replace_policy(_, subject):
    """The gateway answers the lookup itself, and only for an allowed name."""
    name = f"{uuid.uuid4()}.test"
    policy = {"egress": {"default_action": "deny", "allow": [{"domain": name}]}}
    yield "PATCH", subject.path, {"network_policy": {"mode": "set", "policy": policy}}
    subject.output(["getent", "hosts", name])


def snapshot_while_suspended(server, subject):
    subject.act("suspend")
    yield from snapshot(server, subject)


def rollback_while_suspended(server, subject):
    yield from rollback(server, subject, "suspended")


SCENES = [create, suspend, wake, snapshot, fork, rollback, delete]
if STEPS == "all":
    SCENES += [create_from_snapshot, snapshot_while_suspended, rollback_while_suspended]
    SCENES += [replace_policy]


class Request:
    """A client that sends the request again, with the same key, only if it got no answer."""

    def __init__(self, server, method, path, body):
        self.server = server
        self.send = lambda: server.api.request(method, path, body, key=self.key)
        self.key = str(uuid.uuid4())
        self.operation_id = None

    def complete(self):
        self.operation_id = self.operation_id or self.send().expect(202)["operation_id"]
        operation = self.server.succeed(self.operation_id)
        check_no_stray_files(self.server)
        return operation


class Stage:
    """A server with a fuse, and the sandbox that is the subject of every scene."""

    def __init__(self, server, orphanage):
        self.server = server
        self.orphanage = orphanage
        self.fuse = Fuse(server)
        self.subject = server.start().create()
        mark(self.subject, "kept")
        start_witness(self.subject)

    def check_nothing_leaks(self):
        """Every process is on record as part of a sandbox's one VM, and every cgroup too."""
        check_no_stray_files(self.server)
        sandboxes = [Sandbox(self.server, each) for each in self.server.sandbox_ids()]
        with_vms = [each for each in sandboxes if each.state in ("running", "paused")]
        records = [each.record() for each in with_vms]
        members = [each for record in records for each in record.values() if isinstance(each, dict)]
        pids = {member["pid"] for member in members if member.get("pid")}
        check_none(lambda: self.orphanage.processes() ^ pids, "the processes match the records")

        cgroups = {path for each in with_vms for path in each.cgroups()}
        pools = set(map(os.path.dirname, cgroups))
        assert set(filter(os.path.exists, self.fuse.cgroups_made())) == cgroups | pools
        assert len(self.server.bases()) == 1

    def play(self, scene, step=None):
        """Returns whether the step was reached; or, if none is given, how many there are."""
        subject = self.subject
        playing = scene(self.server, subject)
        request = Request(self.server, *next(playing))
        check_no_stray_files(self.server)

        if step is None:
            result = self.fuse.count(request.complete)
        else:
            result = self.fuse.blow(step, request.complete)
            self.server.start()
        operation = request.complete()
        self.check_nothing_leaks()

        with contextlib.suppress(StopIteration):
            playing.send(operation)
        assert self.server.sandbox_ids() == [subject.id]
        subject.act("wake")
        check_whole(subject)
        return result


@pytest.fixture(scope="module")
def _stage(watchdog, _shared_server):
    with contextlib.closing(Server(watchdog.folder)) as server, Orphanage(server) as orphanage:
        yield Stage(server.copy_base(_shared_server), orphanage)


@pytest.fixture
def stage(_stage, show_log):
    show_log(_stage.server)
    return _stage


def spread(total, chance):
    """One step from each of some equal parts of the operation."""
    parts = total if STEPS == "all" else min(total, int(STEPS))
    bounds = [part * total // parts for part in range(parts + 1)]
    return [chance.randrange(low, high) + 1 for low, high in itertools.pairwise(bounds)]


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("scene", SCENES)
def test_kill_after_any_step_loses_nothing_and_leaks_nothing(stage, scene, chance, watchdog):
    total = stage.play(scene)
    assert total >= (3 if scene is replace_policy else 10), "the fuse misses the server's steps"

    for step in spread(total, chance):
        print(f"step {step} of {total}")
        watchdog.feed()
        # An operation may take a few steps more or fewer from one time to the next.
        assert stage.play(scene, step) or step > total * 0.75


@pytest.mark.heavy
def test_host_is_as_it_was_once_a_killed_servers_sandboxes_are_deleted(stage):
    server = stage.server

    def holdings():
        mounts = Path("/proc/self/mountinfo").read_text().splitlines()
        return {
            "interfaces": socket.if_nameindex(),
            "mounts": [line for line in mounts if str(server.folder) in line],
            "files and sockets": set(server.data_dir.rglob("*")),
        }

    before = holdings()
    *sandboxes, counted = [server.create() for _ in range(9)]
    for sandbox in (*sandboxes, counted):
        mark(sandbox, sandbox.id)
    halfway = stage.fuse.count(lambda: counted.act("suspend")) // 2

    for arguments in (
        ("POST", "/v1/sandboxes", {"template": TEMPLATE}),
        ("POST", f"{sandboxes[0].path}:suspend", None),
    ):
        request = Request(server, *arguments)
        assert stage.fuse.blow(halfway, request.complete)
        server.start()
        request.complete()

    stage.check_nothing_leaks()
    assert len(server.sandbox_ids()) == 11
    for sandbox in (*sandboxes, counted):
        sandbox.act("wake")
        check_mark(sandbox, sandbox.id)
    for each in set(server.sandbox_ids()) - {stage.subject.id}:
        Sandbox(server, each).delete()
    stage.check_nothing_leaks()
    assert holdings() == before
