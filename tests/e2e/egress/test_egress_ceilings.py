"""An organisation's ceiling, on real traffic."""

import re

import pytest

from gateway_ends import policy
from harness.accounts import Organisation
from probe import Probe

pytestmark = pytest.mark.slow

BROKEN = r"Connection\w+Error|BrokenPipeError|SSL\w*Error|closed"


def test_a_new_ceiling_cuts_a_running_sandbox_down_whatever_its_policy_says(enclosed, world):
    tenant = Organisation(enclosed)
    try:
        sandbox = tenant.server.create(network_policy=policy("a.test", "b.test", default="allow"))
        guest = Probe(sandbox).start()
        for name in ("a.test", "b.test"):
            assert guest("hold", name) == f"200 this is {name}"

        ceiling = {"egress_ceiling": {"allow": [{"domain": "a.test"}]}}
        enclosed.api.request("PUT", f"{tenant.path}/limits", ceiling).expect(200)

        assert re.match(BROKEN, guest("reuse", "b.test"))
        assert not guest("hold", "b.test").startswith("200")
        assert guest("reuse", "a.test") == "200 this is a.test"
        assert len(world.requests("b.test")) == 1
        assert "egress ceiling" in tenant.api.get(f"{sandbox.path}/audit").body.decode()
    finally:
        tenant.server.delete_everything()
