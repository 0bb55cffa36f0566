"""Everything that a sandbox could reach, as mocks that record what they receive.

    sandbox ── gateway, beside the server ──┐
                                            ├── world
    a bare machine, with nothing in its way ┘

The front end at ORIGIN serves a.test and b.test alike, as a CDN does, and is as lenient as the
worst of them. The machines at FAR and DENIED take anything. Nothing here has an uplink.
"""

import contextlib
import os
import socket
import ssl
import threading
from dataclasses import dataclass

import web
from egress_rig import ORIGIN, ORIGIN_IPV6, OTHER_ORIGIN, Namespace, Network, certify

FAR = OTHER_ORIGIN
DENIED = "203.0.113.12"
SPARE = "203.0.113.13"
BARE_NETWORKS = ("198.51.100.", "2001:db8:1:")

WEB_PORTS = {80: False, 443: True, 8443: True, 9443: True}
RAW_PORT = 7000
GRE = 47

FRONT_NAMES = ["a.test", "b.test", "a.test.b.test", "nota.test", "port.test", "exempt.test"]
FRONT_NAMES += ["w.test", "notw.test", "open.w.test", "closed.w.test", "untrusted.test"]
FRONT_NAMES += ["example.com"]  # as in the README
ROTATING = {"rebound.test": [ORIGIN, DENIED], "edge.cdn.test": [ORIGIN, SPARE]}
ALIASES = {"cdn.test": "edge.cdn.test", "alias.test": "denied.test"}


@dataclass
class Arrival:
    """A connection, a datagram, a TLS hello or a request. The last two have a `name`."""

    source: str
    address: str
    port: int
    name: str | None = None
    request: web.Request | None = None
    is_packet: bool = False

    @property
    def is_from_bare_machine(self):
        return self.source.startswith(BARE_NETWORKS)


def in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


class World:
    def __init__(self, folder):
        self.network = Network(folder)
        self.resolver = self.network.resolver
        self.arrivals = []
        self.site = web.Site()
        self.reset()

        self.bare = Namespace()
        self.network.world.ip(
            *(f"address add {each}/24 dev wire" for each in (DENIED, SPARE)),
            f"link add side type veth peer eth0 netns /proc/{os.getpid()}/fd/{self.bare.fd}",
            "address add 198.51.100.1/24 dev side",
            "address add 2001:db8:1::1/64 dev side nodad",
            "link set side up",
        )
        self.bare.ip(
            "address add 198.51.100.15/24 dev eth0",
            "link set eth0 up",
            "route add default via 198.51.100.1",
        )

        names = {*FRONT_NAMES, *ROTATING, *ALIASES} - {"untrusted.test"}
        alternatives = "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(
            *certify(folder, "front", self.network.public_authority, alternatives)
        )
        self.tls.set_alpn_protocols(["h2", "http/1.1"])
        self.tls.sni_callback = self._note_hello
        self._start_mocks()

    def reset(self):
        """Forgets what has arrived."""
        self.arrivals.clear()
        self.resolver.queries.clear()
        self.resolver.addresses = {name: [ORIGIN] for name in FRONT_NAMES} | ROTATING
        self.resolver.addresses |= {"far.test": [FAR], "denied.test": [DENIED]}
        self.resolver.aliases = ALIASES
        self.resolver.rotating = set(ROTATING)

    def requests(self, name):
        return [each.request for each in self.arrivals if each.request and each.name == name]

    def listen(self, address, port, serve):
        """Calls `serve` with each connection, on a thread of its own."""

        def handle(end):
            with end:
                self._note(end)
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                serve(end)

        def accept():
            while True:
                in_background(handle, listener.accept()[0])

        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with self.network.world.entered():
            listener = socket.create_server((address, port), family=family)
        in_background(accept)

    def _start_mocks(self):
        for address in (ORIGIN, SPARE, FAR, DENIED):
            for port, is_tls in WEB_PORTS.items():
                self.listen(address, port, self._serve_tls if is_tls else self._serve_web)
        for address in (ORIGIN, ORIGIN_IPV6, FAR):
            for port in (53, RAW_PORT):
                self.listen(address, port, lambda end: end.sendall(end.recv(4096)))

        for address in (ORIGIN, FAR):
            for port in (53, 443):
                self._receive(address, port, socket.SOCK_DGRAM)
            for protocol in (socket.IPPROTO_ICMP, GRE):
                self._receive(address, 0, socket.SOCK_RAW, protocol)

    def _receive(self, address, port, kind, protocol=0):
        def receive():
            while True:
                data, sender = end.recvfrom(65536)
                self.arrivals.append(Arrival(sender[0], address, port, is_packet=True))
                if protocol != socket.IPPROTO_ICMP:
                    end.sendto(data, sender)

        with self.network.world.entered():
            end = socket.socket(socket.AF_INET, kind, protocol)
        end.bind((address, port))
        in_background(receive)

    def _note(self, end, *more):
        self.arrivals.append(Arrival(end.getpeername()[0], *end.getsockname()[:2], *more))

    def _note_hello(self, end, name, _):
        self._note(end, web.canonical(name or ""))

    def _serve_tls(self, end):
        with self.tls.wrap_socket(end, server_side=True) as wrapped:
            self._serve_web(wrapped)

    def _serve_web(self, end):
        def answer(request):
            self._note(end, request.host, request)
            return self.site.answer(request)

        web.serve(end, answer)
