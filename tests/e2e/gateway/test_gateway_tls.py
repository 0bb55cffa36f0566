"""TLS that the gateway ends, and TLS that it passes through."""

import ssl
import struct

import pytest

from egress_rig import ORIGIN, certify, make_authority
from gateway_ends import OK, get, policy, read_exactly, read_response, read_rest, read_until

ACCESS_DENIED = b"\x15\x03\x03\x00\x02\x02\x31"
UNINSPECTED = policy("a.test", tls_interception="off")


def in_records(message, size):
    parts = (message[at : at + size] for at in range(0, len(message), size))
    return b"".join(b"\x16\x03\x01" + struct.pack(">H", len(part)) + part for part in parts)


def with_extension(hello, kind):
    body = bytearray(hello[9:] + struct.pack(">HH", kind, 0))
    at = 34
    for width in (1, 2, 1):
        at += width + int.from_bytes(body[at : at + width])
    body[at : at + 2] = struct.pack(">H", len(body) - at - 2)
    return in_records(b"\x01" + len(body).to_bytes(3) + body, 16384)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_strict_client_accepts_a_certificate_for_its_one_name(gateway, guest, listen, version):
    origin = listen(443, [])
    gateway.configure(policy("a.test"))
    context = guest.context()
    context.maximum_version = version

    with context.wrap_socket(guest.connect(port=443), server_hostname="a.test") as end:
        assert end.getpeercert()["subjectAltName"] == (("DNS", "a.test"),)
        end.sendall(get())
        server = origin.next()
        assert read_until(server) == get()
        server.sendall(OK)
        assert read_response(end) == (200, "ok")


@pytest.mark.parametrize("name", ["b.test", f"{'long' * 15}.{'name' * 15}.test"])
def test_a_denied_name_is_told_why_inside_tls(gateway, guest, resolver, name):
    gateway.configure(policy("a.test"))

    end = guest.tls(name, at=ORIGIN, protocols=["h2", "http/1.1"])
    end.sendall(get(host=name))
    status, text = read_response(end)
    assert status == 403
    assert f"no rule allows {name}:443" in text
    assert resolver.queries == []


@pytest.mark.parametrize("fault", ["issuer", "name"])
def test_an_origin_that_cannot_be_verified_gets_no_request(
    network, gateway, guest, listen, tmp_path, fault
):
    issuer = make_authority(tmp_path, "public") if fault == "issuer" else network.public_authority
    name = "c.test" if fault == "name" else "a.test"
    origin = listen(
        443, [], identity=certify(tmp_path, "a.test", issuer, f"subjectAltName=DNS:{name}")
    )
    gateway.configure(policy("a.test"))

    end = guest.tls()
    end.sendall(get())
    status, text = read_response(end)
    assert status == 502
    assert "its certificate cannot be verified" in text
    assert origin.ready.empty()


def test_tls_may_carry_another_protocol_under_a_rule_with_a_port(gateway, guest, listen):
    origin = listen(993, ["imap"])
    gateway.configure(policy("a.test:993"))

    end = guest.tls(port=993, protocols=["imap"])
    origin.next().sendall(b"* OK\r\n")
    assert end.selected_alpn_protocol() == "imap"
    assert read_until(end, b"\n") == b"* OK\r\n"


@pytest.mark.parametrize("curve", [None, "secp384r1"], ids=["one hello", "two hellos"])
def test_an_exempt_host_shows_its_own_certificate(network, gateway, guest, listen, curve):
    origin = listen(443, [], curve=curve)
    gateway.configure(policy("a.test", tls_interception_exemptions=[{"domain": "a.test"}]))

    end = guest.tls(authority=network.public_authority)
    end.sendall(b"anything")
    assert read_exactly(origin.next(), 8) == b"anything"

    gateway.configure(policy("a.test"))
    assert gateway.take_records()[-1].detail == "its TLS must now be inspected"
    assert read_rest(end) == b""


def test_a_hello_in_many_records_is_read_whole(gateway, guest, listen):
    origin = listen(443)
    gateway.configure(UNINSPECTED)

    end = guest.connect(port=443)
    end.sendall(in_records(guest.hello("b.test")[5:], 3))
    assert read_rest(end) == ACCESS_DENIED
    assert origin.accepted == []

    hello = in_records(guest.hello("a.test")[5:], 3)
    guest.connect(port=443).sendall(hello)
    assert read_exactly(origin.next(), len(hello)) == hello


@pytest.mark.parametrize(
    ("name", "extension", "reason"),
    [(None, 0xABCD, "names no host"), ("a.test", 0xFE0D, "ECH"), ("a.test", 0, "repeated")],
)
def test_a_hello_that_may_mean_another_name_is_refused(
    gateway, guest, listen, name, extension, reason
):
    origin = listen(443)
    gateway.configure(UNINSPECTED)

    end = guest.connect(port=443)
    end.sendall(with_extension(guest.hello(name), extension))
    assert read_rest(end) == ACCESS_DENIED
    assert reason in gateway.take_records()[0].detail
    assert origin.accepted == []


def test_new_name_rules_cut_a_hello_that_was_not_held_to_its_name(gateway, guest, listen):
    origin = listen(443)
    gateway.configure(policy(default="allow"))
    hello = with_extension(guest.hello("a.test"), 0xFE0D)
    guest.connect(port=443).sendall(hello)
    server = origin.next()
    assert read_exactly(server, len(hello)) == hello

    gateway.configure(UNINSPECTED)
    assert gateway.take_records()[-1].action == "cut"
    assert read_rest(server) == b""


def test_a_second_hello_cannot_change_the_name(gateway, guest, listen):
    origin = listen(443)
    gateway.configure(UNINSPECTED)
    first = guest.hello("a.test")
    retry = bytes.fromhex("cf21ad74e59a6111be1d8c021e65b891c2a211167abb8c5e079e09e2c8a8339c")

    guest.connect(port=443).sendall(first + guest.hello("b.test"))
    server = origin.next()
    assert read_exactly(server, len(first)) == first
    server.sendall(in_records(b"\x02\x00\x00\x22\x03\x03" + retry, 100))
    assert read_rest(server) == b""
    assert "second TLS hello" in gateway.take_records()[-1].detail


def test_a_session_is_resumed_only_with_the_name_that_it_was_verified_for(gateway, guest, listen):
    origin = listen(443, [])
    gateway.configure(policy("a.test", "b.test"))

    for name, resumed in [("a.test", False), ("a.test", True), ("b.test", False)]:
        end, server = guest.tls(name), origin.next()
        end.sendall(get(host=name))
        read_until(server)
        server.sendall(OK)
        assert read_response(end) == (200, "ok")
        assert server.session_reused == resumed
