"""Only a few creates run at a time, but those that are stuck do not keep their places."""

import contextlib
import fcntl
import os

import pytest

from harness.waiting import wait_until

PLACES = 2 * os.cpu_count()


@contextlib.contextmanager
def locked(folder):
    """Whoever restores from a snapshot waits for a shared lock on its folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@pytest.mark.slow
@pytest.mark.skipif(PLACES > 16, reason="filling every place would take too many VMs")
def test_create_passes_those_that_are_stuck(server, sandbox):
    def states():
        return {server.api.get(f"/v1/operations/{each}").expect(200)["state"] for each in stuck}

    snapshot = sandbox.snapshot()
    with locked(snapshot.folder):
        stuck = [server.begin_create(snapshot_id=snapshot.id)[1] for _ in range(PLACES)]
        wait_until(lambda: states() == {"running"}, "they have taken every place")
        server.create()
        assert states() == {"running"}

    for each in stuck:
        server.succeed(each)
    snapshot.delete()
