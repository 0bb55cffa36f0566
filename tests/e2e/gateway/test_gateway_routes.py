"""Where the gateway lets a connection lead, and what happens when the rules change."""

import contextlib
import socket
import struct

import pytest

from egress_rig import HOST, ORIGIN, ORIGIN_IPV6, OTHER_ORIGIN, Gateway, GatewayError
from gateway_ends import OK, Guest, get, policy, read_exactly, read_response, read_rest, read_until
from harness.server import BUILD_DIR
from harness.waiting import wait_until

NO_SUCH_NAME = 3
SECONDARY = "203.0.113.2"
SET_NONLOCAL_BIND = ["tee", "/proc/sys/net/ipv4/ip_nonlocal_bind"]


@pytest.mark.parametrize("over_tcp", [False, True])
def test_dns_is_answered_without_asking_upstream(gateway, guest, resolver, over_tcp):
    gateway.configure(policy("a.test"))

    code, address = guest.ask("A.test", over_tcp=over_tcp)
    assert code == 0
    assert address.startswith(("198.18.", "198.19."))
    assert guest.ask("a.test", kind=16, over_tcp=over_tcp) == (0, None)
    assert guest.ask("leak.a.test", over_tcp=over_tcp) == (NO_SUCH_NAME, None)
    assert resolver.queries == []
    assert gateway.take_records() == [
        ("denied", "dns", "leak.a.test", "no rule allows leak.a.test")
    ]


def test_a_stand_in_works_in_the_next_gateway(network, resolver, listen):
    origin = listen(22)
    address = None
    for _ in range(2):
        with (
            contextlib.closing(Gateway(network, BUILD_DIR / "berth-gateway")) as gateway,
            contextlib.closing(Guest(network)) as guest,
        ):
            gateway.configure(policy("a.test:22"))
            address = address or guest.ask("a.test")[1]
            guest.connect(address, 22).sendall(b"SSH-2.0-client\r\n")
            assert read_until(origin.next(), b"\n") == b"SSH-2.0-client\r\n"


def test_a_denied_host_causes_no_lookup_and_is_told_why(gateway, guest, resolver, listen):
    origin = listen(80)
    gateway.configure(policy("a.test"))

    end = guest.connect("a.test")
    end.sendall(get(host="b.test"))
    assert read_response(end) == (
        403,
        "Berth's gateway denied access to b.test:80: no rule allows b.test:80.\n",
    )
    assert (resolver.queries, origin.accepted) == ([], [])
    assert gateway.take_records() == [
        ("denied", "connect", "b.test:80", "no rule allows b.test:80")
    ]
    assert gateway.counters()["denied"] == 1


def test_the_address_that_the_guest_dialled_is_not_believed(gateway, guest, listen):
    real, chosen = listen(80), listen(80, address=OTHER_ORIGIN)
    gateway.configure(policy("a.test"))

    guest.connect(OTHER_ORIGIN).sendall(get(host="A.Test."))
    assert read_until(real.next()) == get(host="a.test")
    assert chosen.accepted == []


@pytest.mark.parametrize("first", [get(host=ORIGIN), b"\0binary", b"SSH-2.0-client\r\n"])
def test_a_name_does_not_open_its_address(gateway, guest, listen, first):
    origin = listen(80)
    gateway.configure(policy("a.test"))

    end = guest.connect(ORIGIN)
    end.sendall(first)
    assert f"no rule allows {ORIGIN}:80".encode() in read_rest(end)
    assert origin.accepted == []


def test_denied_addresses_of_an_allowed_name_are_passed_over(gateway, guest, resolver, listen):
    denied, allowed = listen(80), listen(80, address=ORIGIN_IPV6)
    gateway.configure(policy("a.test", deny=[ORIGIN]))

    end = guest.connect()
    end.sendall(get())
    assert read_response(end)[0] == 403

    resolver.addresses["a.test"] = [ORIGIN, ORIGIN_IPV6]
    guest.connect().sendall(get())
    assert read_until(allowed.next()) == get()
    assert denied.accepted == []


def test_an_address_that_the_host_has_gained_is_denied(gateway, guest, resolver):
    resolver.addresses["a.test"] = [HOST]
    gateway.configure(policy("a.test"))

    end = guest.connect()
    end.sendall(get())
    assert f"{HOST} is an address of the host" in read_response(end)[1]


@pytest.mark.parametrize("binds_anything", [0, 1])
def test_a_secondary_address_of_the_host_is_denied(
    network, gateway, guest, resolver, listen, binds_anything
):
    origin = listen(80)
    resolver.addresses["a.test"] = [SECONDARY]
    gateway.configure(policy("a.test", "b.test"))

    with contextlib.ExitStack() as undoing:
        network.host.ip(f"address add {SECONDARY}/24 dev wire")
        undoing.callback(network.host.ip, f"address delete {SECONDARY}/24 dev wire")
        network.host.feed(SET_NONLOCAL_BIND, str(binds_anything))
        undoing.callback(network.host.feed, SET_NONLOCAL_BIND, "0")

        end = guest.connect()
        end.sendall(get())
        assert f"{SECONDARY} is an address of the host" in read_response(end)[1]
        guest.connect("b.test").sendall(get(host="b.test"))
        assert read_until(origin.next()) == get(host="b.test")


def test_a_name_that_does_not_exist_is_not_tried_with_a_search_domain(gateway, guest, resolver):
    gateway.configure(policy("gone.test"))

    end = guest.connect("gone.test")
    end.sendall(get(host="gone.test"))
    status, text = read_response(end)
    assert status == 502
    assert "found no address" in text
    assert set(resolver.queries) == {"gone.test"}


@pytest.mark.parametrize(("rule", "host"), [("a.test:25", "a.test"), (ORIGIN, ORIGIN)])
def test_a_server_may_speak_first_and_each_side_may_close_alone(gateway, guest, listen, rule, host):
    origin = listen(25)
    gateway.configure(policy(rule))

    end = guest.connect(host, 25)
    server = origin.next()
    server.sendall(b"220 hello\r\n")
    assert read_until(end, b"\n") == b"220 hello\r\n"
    end.sendall(b"QUIT")
    end.shutdown(socket.SHUT_WR)
    assert read_rest(server) == b"QUIT"
    server.sendall(b"221 bye")
    server.close()
    assert read_rest(end) == b"221 bye"

    wait_until(lambda: gateway.counters()["active"] == 0, "the connection is forgotten")
    assert gateway.counters()["bytes"] == 22


@pytest.mark.parametrize(("rule", "port"), [("a.test", 22), ("a.test:443", 443)])
def test_other_tcp_needs_a_rule_with_a_port_that_is_not_the_webs(
    gateway, guest, listen, rule, port
):
    origin = listen(port)
    gateway.configure(policy(rule))

    end = guest.connect("a.test", port)
    end.sendall(b"\0binary")
    assert read_rest(end).startswith(f"Berth's gateway denied access to a.test:{port}".encode())
    assert origin.accepted == []


def test_waiting_for_the_server_does_not_free_the_guest_from_its_name(gateway, guest, listen):
    origin = listen(8080)
    gateway.configure(policy("a.test:8080"))

    end = guest.connect("a.test", 8080)
    server = origin.next()
    end.sendall(get(host="b.test:8080"))
    assert read_response(end)[0] == 403
    assert read_rest(server) == b""


def test_a_denied_name_is_denied_at_an_allowed_address(gateway, guest, listen):
    origin = listen(80)
    gateway.configure(policy(default="allow", deny=["b.test"]))

    end = guest.connect(ORIGIN)
    end.sendall(get(host="b.test"))
    assert read_response(end)[0] == 403
    assert origin.accepted == []

    guest.connect(ORIGIN).sendall(get(host=ORIGIN))
    assert read_until(origin.next()) == get(host=ORIGIN)


def test_new_rules_cut_what_they_forbid_and_nothing_else(gateway, guest, listen):
    origin = listen(80)
    gateway.configure(policy("a.test", "b.test"))
    ends = {}
    for name in ("a.test", "b.test"):
        end = guest.connect(name)
        end.sendall(get(host=name))
        ends[name] = end, origin.next()
        read_until(ends[name][1])

    gateway.configure(policy("a.test"))
    assert gateway.take_records()[-1] == ("denied", "cut", "b.test:80", "no rule allows b.test:80")
    for end in ends["b.test"]:
        with pytest.raises(ConnectionResetError):
            end.recv(1)
    ends["a.test"][1].sendall(OK)
    assert read_response(ends["a.test"][0]) == (200, "ok")
    wait_until(lambda: gateway.counters()["active"] == 1, "the cut connection is forgotten")


@pytest.mark.parametrize(
    ("host", "rules"),
    [(ORIGIN, policy(default="allow", deny=["b.test"])), ("a.test", policy("a.test:443"))],
)
def test_new_name_rules_cut_what_has_no_name_on_a_web_port_but_ssh(
    gateway, guest, listen, host, rules
):
    origin = listen(443)
    gateway.configure(policy(default="allow"))
    ends = []
    for first in (guest.hello(None), b"SSH-2.0-client\r\n"):
        end = guest.connect(host, 443)
        end.sendall(first)
        ends.append((end, origin.next()))
        read_exactly(ends[-1][1], len(first))
    unnamed, ssh = ends

    gateway.configure(rules)
    assert [record.action for record in gateway.take_records()].count("cut") == 1
    assert read_rest(unnamed[1]) == b""
    ssh[0].sendall(b"more")
    assert read_exactly(ssh[1], 4) == b"more"


def test_invalid_rules_leave_the_old_ones(gateway, guest):
    gateway.configure(policy("a.test"))
    with pytest.raises(GatewayError, match="default_action"):
        gateway.configure(policy(default="perhaps"))
    assert guest.ask("a.test")[0] == 0


def test_a_connection_waits_for_the_first_rules(gateway, guest, listen):
    origin = listen(80)
    guest.connect(ORIGIN).sendall(get())
    assert gateway.counters()["total"] == 0

    gateway.configure(policy("a.test"))
    assert read_until(origin.next()) == get()


def test_connections_past_the_limit_are_reset(gateway, guest):
    gateway.configure(policy("a.test"), connections_max=2)
    held = [guest.connect() for _ in range(2)]

    with pytest.raises(ConnectionResetError):
        guest.connect().recv(1)
    assert "2 connections open" in gateway.take_records()[0].detail
    held[0].close()
    wait_until(lambda: gateway.counters()["active"] == 1, "there is room again")


def test_a_watch_ends_when_there_is_a_record(gateway, guest):
    gateway.configure(policy())
    guest.ask("b.test")
    assert gateway.ask(gateway.WATCH, struct.pack("<Q", 3_600_000)) == b""


@pytest.mark.parametrize(("resolves", "target"), [(False, ORIGIN), (True, "a.test")])
def test_a_proxy_is_asked_for_what_was_checked(gateway, guest, resolver, listen, resolves, target):
    listener = listen(3128, address=OTHER_ORIGIN)
    proxy = {"host": OTHER_ORIGIN, "port": 3128, "authorization": "Basic eDp5"}
    gateway.configure(policy("a.test"), proxy=proxy | {"resolves": resolves})
    asked = get(f"{target}:80", f"{target}:80", "Proxy-Authorization: Basic eDp5", method="CONNECT")

    guest.connect().sendall(get())
    server = listener.next()
    assert read_until(server) == asked
    server.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
    assert read_exactly(server, len(get())) == get()
    assert bool(resolver.queries) != resolves

    end = guest.connect()
    end.sendall(get())
    listener.next().sendall(b"HTTP/1.1 407 Basic eDp5 is wrong\r\n\r\n")
    status, text = read_response(end)
    assert status == 502
    assert text.endswith("the upstream proxy: it answered with status 407.\n")


def test_denied_names_cannot_be_evaded_by_naming_none(gateway, guest, listen):
    origin = listen(443)
    gateway.configure(policy(default="allow", deny=["b.test"]))

    for first in (guest.hello(None), b"GET http://b.test/\r\n"):
        end = guest.connect(ORIGIN, 443)
        end.sendall(first)
        read_rest(end)
        assert "names its host" in gateway.take_records()[0].detail
    assert origin.accepted == []

    gateway.configure(policy(ORIGIN, deny=["b.test"]))
    guest.connect(ORIGIN, 443).sendall(guest.hello(None))
    assert origin.next().recv(1) == b"\x16"


def test_a_guest_that_waits_for_a_greeting_is_told_why_none_comes(gateway, guest):
    gateway.configure(policy("a.test"))
    assert b"needs a rule with that port" in read_rest(guest.connect("a.test", 25))
