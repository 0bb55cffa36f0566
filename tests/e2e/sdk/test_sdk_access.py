"""Who may call E2B's routes, and how Berth refuses."""

import pytest
from e2b import AuthenticationException, Sandbox

from clients import control_plane


def test_wrong_key_is_refused():
    with pytest.raises(AuthenticationException):
        Sandbox.create(api_key="e2b_" + "0" * 64)


def test_route_that_berth_lacks_is_named(enclosed):
    reply = control_plane(enclosed).get("/v2/teams").expect(400)

    assert reply == {"code": 400, "message": "Berth does not have E2B's route GET /v2/teams"}
