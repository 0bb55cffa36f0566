"""Fixtures: two replicas and two workers with real PostgreSQL and S3, for each file that asks."""

import os

import pytest

from harness.programs import require
from installation import Cluster


@pytest.fixture(scope="session")
def new_cluster(watchdog):
    if os.geteuid() != 0 or not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("needs a tap, and root to make the network namespaces")
    require("initdb")
    require("minio")
    return lambda: Cluster(watchdog.folder)


@pytest.fixture(scope="module")
def _cluster(new_cluster, _shared_server):
    with new_cluster() as made:
        made.add_replica()
        made.add_replica().without_root()
        made.add_worker().copy_base(_shared_server)
        made.add_worker("--drain-on-stop").copy_base(_shared_server)
        yield made.start()

        # With nowhere to go, they would keep the last worker from stopping.
        made.delete_everything()


@pytest.fixture
def cluster(_cluster, show_log):
    """All its members run, and no sandbox that has a beacon may run twice."""
    for member in _cluster.members:
        show_log(member)
    yield _cluster.start()
    _cluster.observer.check()
