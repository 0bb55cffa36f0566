"""The packages from npm. The tests themselves are in js/."""

import pytest

from javascript import run_javascript


def test_short_pass():
    run_javascript("short")


@pytest.mark.heavy
@pytest.mark.parametrize("area", ["sandboxes", "commands", "files", "volumes", "templates"])
def test_every_method(area):
    run_javascript(area)


@pytest.mark.heavy
def test_network_secrets_and_ports(world, monkeypatch):
    def echo_authorization(request):
        return 200, {}, request.headers.get("authorization", "").encode()

    monkeypatch.setitem(world.site.pages, "authorization", echo_authorization)

    run_javascript("network")
