"""Fixtures: a server in a network namespace that leads only to egress/world.py's mocks."""

import contextlib
import os

import pytest

from egress_rig import RESOLVER
from harness.server import Server
from world import World


@pytest.fixture(scope="session")
def _world(tmp_path_factory):
    if os.geteuid() != 0 or not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("needs a tap, and root to make the network namespaces")
    return World(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def _enclosed_server(_world, watchdog, _shared_server):
    network = _world.network
    server = Server(
        watchdog.folder,
        "--ephemeral",
        "--warm-pool-max=1",
        '--egress-profiles={"far": {"allow": [{"domain": "far.test"}]}}',
        env={"SSL_CERT_FILE": str(network.public_authority.certificate)},
        prefix=network.resolving_by(RESOLVER, []),
    )
    with contextlib.closing(server):
        with network.host.entered():
            server.copy_base(_shared_server).start()
        yield server


@pytest.fixture(scope="module")
def enclosed(_world, _enclosed_server):
    """The server. A module that uses it runs in its namespace, so fetches nothing meanwhile."""
    with _world.network.host.entered():
        yield _enclosed_server
        _enclosed_server.delete_everything()


@pytest.fixture
def world(_world, enclosed, show_log):
    show_log(enclosed)
    _world.reset()
    return _world
