"""A host that runs short of something must not cost a sandbox its VM or its snapshot."""

import os
import resource
import shutil
import signal

import pytest

from harness import host
from harness.server import BUILD_DIR
from harness.waiting import wait_until

pytestmark = pytest.mark.slow


def remember(sandbox):
    """Returns a check that the sandbox still has the memory that it has now."""
    sandbox.output("echo memory >/dev/shm/file")
    return lambda: sandbox.output(["cat", "/dev/shm/file"]) == "memory"


def test_operation_that_runs_out_of_descriptors_is_tried_again(fresh_server):
    server, sandbox = fresh_server, fresh_server.create()
    remembers, pids = remember(sandbox), sandbox.pids()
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
    assert remembers() and all(map(host.is_alive, pids))


def test_wake_that_fails_through_no_fault_of_the_snapshot_keeps_it_safe(new_server):
    server = new_server()
    programs = server.folder / "programs"
    programs.mkdir()
    for path in BUILD_DIR.glob("berth*"):
        if path.is_file():
            shutil.copy(path, programs)
    command = server.command_line()
    server.command_line = lambda: [programs / "berth", *command[1:]]
    sandbox = server.start().create()
    remembers = remember(sandbox)
    sandbox.act("suspend")

    (programs / "berth-keeper").rename(programs / "away")
    assert "berth-keeper" in server.outcome(sandbox.begin("wake"))["terminal_error"]["message"]
    (programs / "away").rename(programs / "berth-keeper")

    assert server.outcome(sandbox.begin("start"))["terminal_error_code"] == "conflict"
    sandbox.act("wake")
    assert remembers()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_suspend_that_fills_the_disk_leaves_the_sandbox_running(new_server):
    server = new_server()
    folder = server.data_dir / "sandboxes"
    folder.mkdir(parents=True)
    script = f'mount -t tmpfs -o size=16m tmpfs "{folder}"; exec "$@"'
    server.prefix = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    server.flags.append("--ephemeral")
    sandbox = server.start().create()
    remembers = remember(sandbox)
    sandbox.output("yes | head -c 20M >/dev/shm/large")

    failed = server.outcome(sandbox.begin("suspend"))

    assert "No space left" in failed["terminal_error"]["message"]
    assert sandbox.state == "running" and remembers()
    assert sandbox.output("echo disk >file; sync; cat file") == "disk"
