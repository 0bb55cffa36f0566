"""berth-gateway alone, with the test in the places of the guest, the server and the origins."""

import contextlib
import os

import pytest

from egress_rig import ORIGIN, Gateway, Network
from gateway_ends import Guest, Origin
from harness.server import BUILD_DIR


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("only root can make the network namespaces")
    return Network(tmp_path_factory.mktemp("gateway"))


@pytest.fixture
def resolver(network):
    network.resolver.addresses = {"a.test": [ORIGIN], "b.test": [ORIGIN]}
    network.resolver.queries.clear()
    return network.resolver


@pytest.fixture
def gateway(network, resolver):
    with contextlib.closing(Gateway(network, BUILD_DIR / "berth-gateway")) as started:
        yield started


@pytest.fixture
def guest(network, gateway):
    with contextlib.closing(Guest(network)) as made:
        yield made


@pytest.fixture
def listen(network):
    with contextlib.ExitStack() as origins:
        yield lambda *args, **options: origins.enter_context(
            contextlib.closing(Origin(network, *args, **options))
        )
