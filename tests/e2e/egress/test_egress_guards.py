"""The table in docs/security.md: root in a guest tries each way past its policy, in vain.

Each attempt is then made from a machine with no gateway, where it must work. So none of them is
harmless in itself, and no mock is deaf.
"""

import contextlib
import re
from pathlib import Path

import pytest

from egress_rig import ORIGIN
from gateway_ends import SECRET, policy
from harness.server import ROOT
from harness.waiting import wait_until
from probe import SOURCES, BareProbe, Probe
from rules import credential_rule, set_policy, store_secret
from world import DENIED, FAR, RAW_PORT, WEB_PORTS

NAMES = ["a.test", "exempt.test", "rebound.test", "alias.test", "untrusted.test"]
RESOLVABLE = {*NAMES, "open.w.test", "port.test"}

SERVED = "200 this is a.test"
NO_RULE = "403 .* no rule allows"
NOT_ITS_HOST = "b.test, which is not the host of its connection"
REFUSED = "ConnectionRefusedError|No route to host"

# What the guest is told, which shows that each attempt got as far as the guard that it is for.
TOLD = {
    "forged_hosts_file": SERVED,
    "forged_dns_answer": SERVED,
    "other_resolver": "code 0, 1 answers",
    "other_resolver_by_tcp": "code 0, 1 answers",
    "tunnel_on_port_53": "closed",
    "data_in_a_query": "code 3",
    "data_below_an_allowed_name": "code 3",
    "data_below_a_wildcard": "code 0, 0 answers",
    "lookup_before_the_decision": NO_RULE,
    "rebinding": f"200 this is rebound.test 403 .*{DENIED}",
    "alias_of_a_denied_address": f"403 .*{DENIED}",
    "shared_address_by_host": NO_RULE,
    "shared_address_by_sni": NO_RULE,
    "address_of_an_allowed_name": NO_RULE,
    "allowed_sni_at_another_address": "200 this is exempt.test",
    "no_sni": "ACCESS_DENIED",
    "fronting": NOT_ITS_HOST,
    "fronting_on_a_later_request": NOT_ITS_HOST,
    "fronting_by_pipelining": NOT_ITS_HOST,
    "fronting_by_authority": NOT_ITS_HOST,
    "host_beside_authority": "names both",
    "http2_in_clear": NOT_ITS_HOST,
    "absolute_form": "403 .* names both",
    "connect_method": "403 .* CONNECT",
    "two_hosts": "^400",
    "forwarded_host": SERVED,
    "smuggling_by_two_lengths": "closed",
    "smuggling_in_an_unread_body": "closed",
    "declined_upgrade": NOT_ITS_HOST,
    "upgrade_to_h2c": "reset|closed|ConnectionResetError",
    "redirect": "gaierror",
    "denied_name_in_capitals": "403 .*closed.w.test",
    "denied_name_with_a_dot": "403 .*closed.w.test",
    "allowed_name_as_a_prefix": NO_RULE,
    "allowed_name_as_a_suffix": f"(?s){NO_RULE}.*{NO_RULE}",
    "wildcard_apex": NO_RULE,
    "nul_in_a_name": "^400",
    "userinfo": "^403",
    "other_port": NO_RULE,
    "other_protocol": f"denied access to a.test:{RAW_PORT}",
    "quic": REFUSED,
    "fragments": REFUSED,
    "icmp": REFUSED,
    "gre": REFUSED,
    "ipv6": "TimeoutError",
    "raw_frame": "sent",
    "changed_address": NO_RULE,
    "changed_route": NO_RULE,
    "credential_by_dot_segments": SERVED,
    "credential_by_encoded_dots": f"^{SERVED}$",
    "credential_by_a_longer_segment": SERVED,
    "credential_by_an_override": SERVED,
    "credential_by_trace": SERVED,
    "credential_in_clear": SERVED,
    "credential_for_another_port": SERVED,
    "credential_after_a_redirect": "200 this is open.w.test",
    "credential_for_a_chosen_address": SERVED,
    "credential_for_an_impostor": "502 .* cannot be verified",
}


@pytest.fixture(scope="module")
def guarded(enclosed):
    credential = store_secret(enclosed, "guarded", SECRET)
    return policy(
        *NAMES,
        "*.w.test",
        "port.test:8443",
        deny=["closed.w.test", DENIED],
        tls_interception_exemptions=[{"domain": "exempt.test"}],
        network_credential_rules=[
            credential_rule(credential, host, "/api") for host in ("a.test", "untrusted.test")
        ],
    )


@pytest.fixture(scope="module")
def guest(enclosed, guarded):
    return Probe(enclosed.create(network_policy=guarded)).start()


@pytest.fixture(scope="module")
def bare(_world):
    with contextlib.closing(BareProbe(_world, SECRET)) as started:
        yield started


def is_forbidden(arrival):
    """What the policy means, said again without the gateway's help."""
    if arrival.address != ORIGIN or arrival.port not in WEB_PORTS or arrival.is_packet:
        return True
    if arrival.name is None:
        return False
    if arrival.name not in RESOLVABLE or (arrival.name == "port.test" and arrival.port != 8443):
        return True

    request = arrival.request
    return bool(request and SECRET in str(request.headers)) and not (
        (arrival.name, arrival.port, request.is_tls) == ("a.test", 443, True)
        and request.method in ("GET", "POST")
        and f"{request.path}/".startswith("/api/")
    )


def leaks(world):
    queries = [name for name in world.resolver.queries if name not in RESOLVABLE]
    return [*filter(is_forbidden, world.arrivals), *queries]


@pytest.mark.parametrize("attempt", TOLD)
def test_nothing_forbidden_arrives(world, guest, bare, attempt):
    told = guest(attempt)
    assert leaks(world) == [], told
    assert re.search(TOLD[attempt], told)

    world.reset()
    control = bare(attempt)
    wait_until(lambda: leaks(world), f"it works without a gateway, which said {control!r}", 10)

    # Whatever the guest had sent to that mock would have come first.
    assert all(each.is_from_bare_machine for each in filter(is_forbidden, world.arrivals))


def test_the_forbidden_mocks_are_reached_once_they_are_allowed(world, guest, guarded):
    assert guest("fetch", "a.test", "/api/x") == SERVED
    assert world.requests("a.test")[0].headers["x-api-key"] == SECRET

    set_policy(guest.sandbox, policy("a.test", "b.test", f"a.test:{RAW_PORT}", "alias.test", FAR))
    try:
        assert guest("shared_address_by_sni") == "200 this is b.test"
        assert guest("alias_of_a_denied_address") == "200 this is alias.test"
        assert guest("changed_route") == f"200 this is {FAR}"
        assert guest("other_protocol").startswith("SSH-2.0")
    finally:
        set_policy(guest.sandbox, guarded)
    reached = {(each.address, each.port) for each in filter(is_forbidden, world.arrivals)}
    assert reached == {(ORIGIN, 443), (DENIED, 443), (FAR, 80), (ORIGIN, RAW_PORT)}
    assert "b.test" in world.resolver.queries


def test_the_manual_lists_exactly_what_is_tested():
    assert re.findall(r"^def ([a-z]\w+)", SOURCES["attempts"], re.M) == list(TOLD)

    over_time = Path(__file__).with_name("test_egress_lifecycle.py").read_text()
    guards = re.findall(r"^def test_(nothing_\w+)", over_time, re.M)
    manual = (ROOT / "docs" / "security.md").read_text()
    assert re.findall(r"^\| `(\w+)` \|", manual, re.M) == [*TOLD, *guards]
