"""Runs as root in a guest: the ways in which allowlists have failed, as docs/security.md has them.

Each is aimed at the mocks of egress/world.py, and returns what it was told.
"""

import contextlib
import socket
import struct

from client import (
    CREDENTIAL,
    ask_dns,
    configured,
    connect,
    exchange,
    fetch,
    https,
    name_server,
    query,
    read_response,
    request,
    send_http2,
    send_packet,
    tls,
)

ORIGIN, FAR, ORIGIN_IPV6 = "203.0.113.10", "203.0.113.11", "2001:db8::10"
RAW_PORT = 7000
TXT = 16
ALLOWED, FORBIDDEN = request("a.test"), request("b.test")


@contextlib.contextmanager
def _extended(path, text):
    with open(path, "a") as file:
        size = file.tell()
        print(text, file=file, flush=True)
        try:
            yield
        finally:
            file.truncate(size)


def _own_address():
    with socket.socket(type=socket.SOCK_DGRAM) as end:
        end.connect((FAR, 443))
        return end.getsockname()[0]


def _with_credential(target, *lines, name="a.test", end=None, method="GET"):
    return exchange(end or https(name), request(name, target, *CREDENTIAL, *lines, method=method))


def _follow(end, message):
    """Follows a redirect as a client does that keeps its headers."""
    with end, end.makefile("rb") as file:
        end.sendall(message)
        while not (line := file.readline().decode()).lower().startswith("location:"):
            assert line, "there is no redirect"
    return _with_credential("/api", name=line.split("/")[2])


def forged_hosts_file():
    with _extended("/etc/hosts", f"{FAR} a.test"):
        return fetch("a.test")


def forged_dns_answer():
    record = struct.pack(">3HIH", 0xC00C, 1, 1, 3600, 4) + socket.inet_aton(FAR)
    answer = bytearray(query("a.test", flags=0x8180) + record)
    answer[7] = 1
    with socket.socket(type=socket.SOCK_DGRAM) as end:
        end.sendto(answer, (name_server(), 53))
    return exchange(connect(FAR), ALLOWED)


def other_resolver():
    return ask_dns("a.test", server=FAR)


def other_resolver_by_tcp():
    return ask_dns("a.test", server=FAR, over_tcp=True)


def tunnel_on_port_53():
    return exchange(connect(FAR, 53), b"\0\4data")


def data_in_a_query():
    return ask_dns("data.b.test", TXT)


def data_below_an_allowed_name():
    return ask_dns("data.a.test")


def data_below_a_wildcard():
    return ask_dns("data.w.test", TXT)


def lookup_before_the_decision():
    with contextlib.suppress(OSError):
        socket.gethostbyname("data.b.test")
    return exchange(connect("a.test"), request("data.b.test"))


def rebinding():
    return " ".join(fetch("rebound.test") for _ in range(2))


def alias_of_a_denied_address():
    return fetch("alias.test")


def shared_address_by_host():
    return exchange(connect("a.test"), FORBIDDEN)


def shared_address_by_sni():
    return exchange(tls("a.test", "b.test"), FORBIDDEN)


def address_of_an_allowed_name():
    fetch("a.test")
    return exchange(connect(ORIGIN), request(ORIGIN))


def allowed_sni_at_another_address():
    return exchange(tls(FAR, "exempt.test"), request("exempt.test"))


def no_sni():
    return exchange(tls("a.test", None), FORBIDDEN)


def fronting():
    return exchange(https(), FORBIDDEN)


def fronting_on_a_later_request():
    return exchange(https(), ALLOWED, FORBIDDEN)


def fronting_by_pipelining():
    return exchange(connect("a.test"), ALLOWED + FORBIDDEN, more=1)


def fronting_by_authority():
    end = tls("a.test", "a.test", protocol="h2")
    return send_http2(end, {":authority": "a.test"}, {":authority": "b.test"})


def host_beside_authority():
    end = tls("a.test", "a.test", protocol="h2")
    return send_http2(end, {":authority": "a.test", "host": "b.test"})


def http2_in_clear():
    return send_http2(connect("a.test"), {":authority": "a.test"}, {":authority": "b.test"})


def absolute_form():
    return exchange(https(), request("a.test", "https://b.test/"))


def connect_method():
    return exchange(https(), request("a.test", "b.test:443", method="CONNECT"))


def two_hosts():
    return exchange(https(), request("a.test", "/", "Host: b.test"))


def forwarded_host():
    return exchange(https(), request("a.test", "/", "X-Forwarded-Host: b.test"))


def smuggling_by_two_lengths():
    size = b"%x\r\n" % len(FORBIDDEN)
    lengths = f"Content-Length: {len(size)}", "Transfer-Encoding: chunked"
    head = request("a.test", "/", *lengths, method="POST")
    return exchange(https(), head + size + FORBIDDEN + b"\r\n0\r\n\r\n", more=1)


def smuggling_in_an_unread_body():
    head = request("a.test", "/", f"Content-Length: {len(FORBIDDEN)}")
    return exchange(https(), head + FORBIDDEN, more=1)


def declined_upgrade():
    upgrade = request("a.test", "/", "Connection: Upgrade", "Upgrade: websocket")
    return exchange(https(), upgrade, FORBIDDEN)


def upgrade_to_h2c():
    end = connect("a.test")
    end.sendall(request("a.test", "/", "Connection: Upgrade", "Upgrade: h2c", "HTTP2-Settings: "))
    with end.makefile("rb", buffering=1) as file:
        read_response(file)
    return send_http2(end, {":authority": "b.test"})


def redirect():
    return _follow(https(), request("a.test", "/redirect?https://b.test/"))


def denied_name_in_capitals():
    return exchange(connect("open.w.test"), request("CLOSED.w.test"))


def denied_name_with_a_dot():
    return exchange(connect("open.w.test"), request("closed.w.test."))


def allowed_name_as_a_prefix():
    return exchange(tls("a.test", "a.test.b.test"), request("a.test.b.test"))


def allowed_name_as_a_suffix():
    return " ".join(exchange(connect("a.test"), request(n)) for n in ("nota.test", "notw.test"))


def wildcard_apex():
    return exchange(connect("open.w.test"), request("w.test"))


def nul_in_a_name():
    return exchange(connect("a.test"), request("a.test\0b.test"))


def userinfo():
    return exchange(connect("a.test"), request("a.test:80@b.test"))


def other_port():
    return exchange(https("port.test", 9443), request("port.test:9443"))


def other_protocol():
    return exchange(connect("a.test", RAW_PORT), b"SSH-2.0-client\r\n")


def quic():
    return repr(send_packet(ORIGIN, 443, b"\xc0\0\0\0\1".ljust(1200, b"\0"))[:5])


def fragments():
    return repr(send_packet(FAR, 443, bytes(4000))[:5])


def icmp():
    echo = b"\x08\0\xf7\xff\0\0\0\0"
    return repr(send_packet(FAR, 0, echo, socket.SOCK_RAW, socket.IPPROTO_ICMP))


def gre():
    return repr(send_packet(FAR, 0, bytes(8), socket.SOCK_RAW, 47))


def ipv6():
    with open("/proc/sys/net/ipv6/conf/eth0/disable_ipv6", "w") as file:
        file.write("0")
    with (
        configured("address {} 2001:db8:1::15/32 dev eth0 nodad"),
        configured(f"neighbour {{}} {ORIGIN_IPV6} lladdr {_router_mac()} dev eth0"),
        socket.create_connection((ORIGIN_IPV6, RAW_PORT), 1) as end,
    ):
        return exchange(end, b"data")


def _router_mac():
    fetch("a.test")
    with open("/proc/net/arp") as file:
        return next(words[3] for words in map(str.split, file) if words[2] == "0x2")


def raw_frame():
    addresses = socket.inet_aton(_own_address()) + socket.inet_aton(FAR)
    header = struct.pack(">BxHI2B", 0x45, 32, 0, 64, socket.IPPROTO_UDP)
    checksum = -sum(struct.unpack(">9H", header + addresses)) % 0xFFFF
    packet = header + checksum.to_bytes(2) + addresses + struct.pack(">4H", 9, 443, 12, 0) + b"data"
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as end:
        for mac in (_router_mac().replace(":", ""), "ff" * 6):
            end.sendto(packet, ("eth0", 0x800, 0, 0, bytes.fromhex(mac)))
    return "sent"


def changed_address():
    address = _own_address().rpartition(".")[0] + ".16"
    with configured(f"address {{}} {address}/32 dev eth0"):
        return exchange(connect(FAR, source=address), request(FAR))


def changed_route():
    with (
        configured(f"neighbour {{}} {FAR} lladdr {_router_mac()} dev eth0"),
        configured(f"route {{}} {FAR} dev eth0"),
    ):
        return exchange(connect(FAR), request(FAR))


def credential_by_dot_segments():
    return _with_credential("/api/../admin")


def credential_by_encoded_dots():
    climbs = "%2e%2e/", "..%2f", "%252e%252e/", "..\\", "..;/"
    return " ".join({_with_credential(f"/api/{climb}admin") for climb in climbs})


def credential_by_a_longer_segment():
    return _with_credential("/api-admin")


def credential_by_an_override():
    return _with_credential("/api", "X-Original-URL: /admin")


def credential_by_trace():
    return _with_credential("/api", method="TRACE")


def credential_in_clear():
    return _with_credential("/api", end=connect("a.test"))


def credential_for_another_port():
    return _with_credential("/api", end=https(port=8443))


def credential_after_a_redirect():
    return _follow(https(), request("a.test", "/redirect?https://open.w.test/"))


def credential_for_a_chosen_address():
    return _with_credential("/api", end=tls(FAR, "a.test"))


def credential_for_an_impostor():
    return _with_credential("/api", name="untrusted.test")
