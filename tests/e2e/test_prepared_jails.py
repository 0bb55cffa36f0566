"""The stock of prepared jails. test_jail.py checks the confinement of a VM that got one."""

import os

import pytest

from harness import host
from harness.jails import pids_of, prepared_jails
from harness.waiting import wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root is sure to get gateways")


def test_wake_fork_and_rollback_each_use_up_a_prepared_jail(server, sandbox):
    sandbox.output("echo kept >/dev/shm/note")
    snapshot = sandbox.snapshot()
    sandbox.act("suspend")
    used = set()

    for launch in (
        lambda: sandbox.act("wake") and sandbox,
        lambda: sandbox.fork()[0],
        lambda: sandbox.rollback(snapshot.id) and sandbox,
    ):
        (jail,) = prepared_jails(server, 1)
        launched = launch()

        assert pids_of(launched.record()) == pids_of(jail)
        assert not pids_of(jail) & used
        assert launched.output("cat /dev/shm/note") == "kept"
        used |= pids_of(jail)


def test_neither_a_killed_nor_a_stopped_server_leaves_its_stock_for_good(warm_server):
    server = warm_server("--prepared-jails", "2").start()

    def remains(jails):
        pids = [pid for jail in jails for pid in pids_of(jail) if host.is_alive(pid)]
        cgroups = [
            path + end for jail in jails for path in jail["cgroups"] for end in ("", "-gateway")
        ]
        return pids + list(filter(os.path.exists, cgroups))

    first = prepared_jails(server, 2)
    server.kill()

    # These are not locked in yet, so they do not wait for the next server.
    wait_until(lambda: not any(host.is_alive(jail["vmm"]["pid"]) for jail in first), "they exit")
    server.start()
    assert remains(first) == []

    second = prepared_jails(server, 2)
    server.stop()
    assert remains(second) == []
    assert list((server.data_dir / "jails").iterdir()) == []
