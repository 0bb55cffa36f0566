"""E2B's own packages, unmodified, against a server in a network namespace with no uplink."""

import os

import pytest

from clients import variables


@pytest.fixture(scope="module", autouse=True)
def _point_sdks_at_the_server(enclosed):
    with pytest.MonkeyPatch.context() as patch:
        for name in [each for each in os.environ if each.startswith("E2B_")]:
            patch.delenv(name)
        for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name, value in variables(enclosed).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def _show_the_servers_log(enclosed, show_log):
    show_log(enclosed)
