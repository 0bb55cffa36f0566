"""Once its sandboxes are deleted, a server holds what it held before."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import host
from harness.waiting import wait_until


def holdings(server):
    files = (str(path.relative_to(server.data_dir)) for path in server.data_dir.rglob("*"))
    targets = host.descriptors(server.pid).values()
    mounts = Path(f"/proc/{server.pid}/mountinfo").read_text().splitlines()
    return {
        "children": host.children(server.pid),
        "descriptors": sorted(target.partition(":")[0] for target in targets),
        "threads": len(os.listdir(f"/proc/{server.pid}/task")),
        "mounts": [line for line in mounts if str(server.data_dir) in line],
        "files": sorted(files),
    }


def quiet_holdings(server):
    """A connection's thread and socket end a moment after its reply."""
    listeners = {server.api.address[1], server.data_plane.address[1]}

    def connections():
        owned = set(host.descriptors(server.pid).values())
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return [row for row in rows if f"socket:[{row[9]}]" in owned]

    wait_until(lambda: len(connections()) == len(listeners), "only the listeners are open")
    return holdings(server)


def excess(now, before):
    """What is held now and was not before."""
    extra = {"threads": max(0, now["threads"] - before["threads"])}
    for kind in now.keys() - extra.keys():
        extra[kind] = list(now[kind])
        for item in before[kind]:
            with contextlib.suppress(ValueError):
                extra[kind].remove(item)
    return {kind: items for kind, items in extra.items() if items}


def live_many_lives(server):
    """Takes sandboxes to their deletion by every road, and returns the cgroups that they had."""
    plain, busy, woken, suspended, stopped, failed = sandboxes = [server.create() for _ in range(6)]
    cgroups = [path for sandbox in sandboxes for path in sandbox.cgroups()]

    plain.output("echo ok")
    plain.command(["no-such-program"]).try_attach().expect(404)
    plain.command(["true"])
    busy.spawn(["sleep", "infinity"])
    stream = busy.command(["sleep", "infinity"]).attach()
    for action in ("pause", "suspend", "wake"):
        woken.act(action)
    suspended.act("suspend")
    stopped.act("kill")
    os.kill(failed.pids()[0], signal.SIGKILL)
    failed.wait_for_state("failed")
    server.outcome(server.begin_create(template="absent")[1])
    sandboxes.append(server.begin_create()[0])

    for sandbox in sandboxes:
        sandbox.delete()
    stream.finish()
    return cgroups


def test_deleted_sandboxes_leave_nothing_behind(fresh_server):
    before = quiet_holdings(fresh_server)

    cgroups = live_many_lives(fresh_server)

    with contextlib.suppress(AssertionError):
        wait_until(lambda: not excess(holdings(fresh_server), before), "all is released", 30)
    assert excess(holdings(fresh_server), before) == {}
    assert [path for path in cgroups if os.path.exists(path)] == []


@pytest.mark.heavy
def test_commands_leave_nothing_behind_in_the_keeper_or_the_guest(sandbox):
    keeper = sandbox.pids()[1]

    def counts():
        script = "ls /proc/1/fd | wc -l; find /sys/fs/cgroup -type d | wc -l"
        in_guest = map(int, sandbox.output(script, user="root").split())
        return [*in_guest, len(os.listdir(f"/proc/{keeper}/fd"))]

    before = counts()
    for _ in range(15):
        sandbox.output("echo ok")
        sandbox.command(["no-such-program"]).try_attach().expect(404)
        sandbox.spawn(["sleep", "infinity"]).kill()

    # The margin is for the measuring command's own connection and pipes.
    wait_until(
        lambda: all(now <= then + 3 for then, now in zip(before, counts(), strict=True)),
        f"the counts are back to {before}",
    )
