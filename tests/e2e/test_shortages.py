"""A host that runs short of something must not cost a sandbox its VM or its snapshot."""

import os
import resource
import shutil
import signal

import pytest

from harness import host
from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, mark
from harness.server import BUILD_DIR
from harness.waiting import wait_until

pytestmark = pytest.mark.slow


def test_operation_that_runs_out_of_descriptors_is_tried_again(fresh_server):
    server, sandbox = fresh_server, fresh_server.create()
    mark(sandbox, "kept")
    pids = sandbox.pids()
    limits = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)

    # Its first call to the keeper holds it up until the limit is in place.
    os.kill(pids[1], signal.SIGSTOP)
    operation_id = sandbox.begin("pause")
    sandbox.wait_for_state("pausing")
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    os.kill(pids[1], signal.SIGCONT)
    wait_until(lambda: f"cannot pause {sandbox.id}" in server.log, "the pause has failed once")
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, limits)

    server.succeed(operation_id)
    sandbox.act("wake")
    check_mark(sandbox, "kept")
    assert all(map(host.is_alive, pids))


@pytest.mark.heavy
def test_wake_that_fails_through_no_fault_of_the_snapshot_keeps_it_safe(warm_server):
    server = warm_server()
    programs = server.folder / "programs"
    programs.mkdir()
    for path in BUILD_DIR.glob("berth*"):
        if path.is_file():
            shutil.copy(path, programs)
    command = server.command_line()
    server.command_line = lambda: [programs / "berth", *command[1:]]
    sandbox = server.start().create()
    mark(sandbox, "kept")
    sandbox.act("suspend")

    (programs / "berth-keeper").rename(programs / "away")
    assert "berth-keeper" in server.outcome(sandbox.begin("wake"))["terminal_error"]["message"]
    (programs / "away").rename(programs / "berth-keeper")

    assert server.outcome(sandbox.begin("start"))["terminal_error_code"] == "conflict"
    sandbox.act("wake")
    check_mark(sandbox, "kept")


@pytest.mark.heavy
def test_operation_that_fills_the_disk_fails_and_leaves_the_sandbox_as_it_was(small_disk):
    server, disk = small_disk(1024, "--disk-reserve", "1")
    sandbox = server.create()
    sandbox.output("yes | head -c 8M | tee large >/dev/shm/large")
    mark(sandbox, "earlier")
    snapshot = sandbox.snapshot()
    mark(sandbox, "kept")
    copies = [("snapshot", {}), ("fork", {}), ("rollback", {"snapshot_name": snapshot.id})]

    for action, state, attempts in (
        ("wake", "running", [("suspend", {}), *copies]),
        ("pause", "paused", [("suspend", {}), *copies]),
        ("suspend", "suspended", copies),
    ):
        sandbox.act(action)
        # Above the reserve, so each gets under way and meets the end of the disk in the middle.
        with disk.filled(but_mib=4):
            for attempt, fields in attempts:
                operation_id = sandbox.begin(attempt, **fields)
                server.fail(operation_id, "capacity_unavailable", "node_disk_capacity")
                assert (sandbox.state, server.sandbox_ids()) == (state, [sandbox.id])
                assert disk.free_mib() > 3
        sandbox.act("wake")
        check_mark(sandbox, "kept")

    sandbox.rollback(snapshot.id)
    check_mark(sandbox, "earlier")

    sandbox.act("kill")
    with disk.filled():
        server.fail(sandbox.begin("start"), "capacity_unavailable", "node_disk_capacity")
    assert sandbox.state == "stopped"


@pytest.mark.heavy
def test_deletes_work_on_a_completely_full_disk_even_after_a_restart(small_disk):
    server, disk = small_disk(1024)
    kept, first, second = server.create(), server.create(), server.create()
    mark(kept, "kept")
    snapshot = kept.snapshot()
    for sandbox in (kept, second):
        sandbox.act("suspend")

    for doomed in (first, snapshot):
        with disk.filled():
            assert disk.free_mib() == 0
            doomed.delete()
            check_no_stray_files(server)
    server.kill()
    with disk.filled():
        server.start()
        second.delete()

    kept.act("wake")
    check_mark(kept, "kept")
