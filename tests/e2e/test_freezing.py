"""What the agent does around a pause or a snapshot, for the original and for its copies."""

import pytest

from harness.waiting import wait_until


def test_cgroups_that_a_container_engine_makes_are_frozen_with_the_workload(sandbox):
    """One that was frozen already stays so."""
    sandbox.output(
        "cd /sys/fs/cgroup; mkdir engine paused; echo 1 >paused/cgroup.freeze", user="root"
    )
    watcher = """
import ctypes, os
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b"/sys/fs/cgroup/engine/cgroup.freeze", 2)
print("watching", flush=True)
os.read(events, 4096)
"""
    watching = sandbox.spawn(["python3", "-c", watcher], until=b"watching")
    sandbox.act("pause")
    sandbox.act("wake")

    watching.wait_for_exit()
    states = sandbox.output("cd /sys/fs/cgroup; cat engine/cgroup.freeze paused/cgroup.freeze")
    assert states.split() == ["0", "1"]


@pytest.mark.slow
def test_the_parents_reader_does_not_hold_back_a_forked_command(sandbox):
    """The hold would last ten seconds of the child's own running time, over the timeout."""
    script = "echo ready; until [ -e /tmp/go ]; do sleep 0.1; done; timeout 8 head -c 1M /dev/zero"
    command = sandbox.command(script)
    with command.attach() as stream:
        stream.read_until(b"ready")
        (child,) = sandbox.fork()
        child.output("touch /tmp/go")
        path = f"{child.path}/processes/{command.id}"
        wait_until(lambda: command.id not in child.running_ids(), "the child's command ends")
        assert child.server.api.get(path).expect(200)["exit_code"] == 0


def test_each_new_sandbox_has_its_own_boot_id(server):
    """The kernel draws it at the first read, so nothing may read it while a base is made."""
    ids = {server.create().output("cat /proc/sys/kernel/random/boot_id") for _ in range(2)}
    assert len(ids) == 2
