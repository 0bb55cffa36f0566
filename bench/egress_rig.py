"""Runs berth-gateway alone, with no server and no VM, for its benchmark and its tests.

    guest ── redirected ──> gateway, in host ── veth ──> world: origins and a resolver

Each of the three is a network namespace made here. None has an uplink, and they use only
documentation addresses. It needs root.
"""

import contextlib
import ctypes
import json
import os
import socket
import struct
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HOST = "203.0.113.1"
RESOLVER = "203.0.113.53"
ORIGIN = "203.0.113.10"
OTHER_ORIGIN = "203.0.113.11"
ORIGIN_IPV6 = "2001:db8::10"
GUEST_RESOLVER = "192.0.2.53"
REDIRECT_PORT = 15001

# A jail has no openssl.cnf, and the host's may choose slow ciphers.
NO_OPENSSL_SETTINGS = {"OPENSSL_CONF": "/dev/null"}

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)

REDIRECT = f"""
table ip rig {{
    chain output {{
        type nat hook output priority -100
        meta l4proto tcp redirect to :{REDIRECT_PORT}
        udp dport 53 redirect to :{REDIRECT_PORT}
    }}
}}"""


class GatewayError(Exception):
    pass


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def returning() -> Iterator[None]:
    """Puts the calling thread back in the namespace that it is in now."""
    with open("/proc/thread-self/ns/net") as home:
        try:
            yield
        finally:
            check(LIBC.setns(home.fileno(), CLONE_NEWNET))


class Namespace:
    def __init__(self) -> None:
        with returning():
            check(LIBC.unshare(CLONE_NEWNET))
            self.fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.ip("link set lo up")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and processes that the calling thread makes meanwhile are inside."""
        with returning():
            check(LIBC.setns(self.fd, CLONE_NEWNET))
            yield

    def feed(self, command: Sequence[str], text: str) -> None:
        with self.entered():
            subprocess.run(command, input=text, text=True, check=True)

    def ip(self, *lines: str) -> None:
        self.feed(["ip", "-batch", "-"], "\n".join(lines))

    def socket(self, kind: int = socket.SOCK_STREAM, family: int = socket.AF_INET) -> socket.socket:
        with self.entered():
            return socket.socket(family, kind)


class Identity(NamedTuple):
    certificate: Path
    key: Path


def certify(folder: Path, name: str, issuer: Identity | None, *extensions: str) -> Identity:
    made = Identity(folder / f"{name}.pem", folder / f"{name}.key")
    command = ["openssl", "req", "-config", "/dev/null", "-x509", "-days", "2", "-noenc"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    command += ["-out", str(made.certificate), "-keyout", str(made.key)]
    if issuer:
        command += ["-CA", str(issuer.certificate), "-CAkey", str(issuer.key)]
    for extension in ("subjectKeyIdentifier=hash", *extensions):
        command += ["-addext", extension]
    subprocess.run(command, check=True, capture_output=True)
    return made


def make_authority(folder: Path, name: str, issuer: Identity | None = None) -> Identity:
    uses = ("basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
    return certify(folder, name, issuer, *uses)


def encode_name(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


class Resolver:
    """Answers with a TTL of 0, and keeps the name of each query.

    `aliases` are CNAMEs. A name in `rotating` gets one of its `addresses`, each in turn.
    """

    def __init__(self, world: Namespace) -> None:
        self.addresses: dict[str, list[str]] = {}
        self.aliases: dict[str, str] = {}
        self.rotating: set[str] = set()
        self.queries: list[str] = []
        self.socket = world.socket(socket.SOCK_DGRAM)
        self.socket.bind((RESOLVER, 53))
        threading.Thread(target=self.serve, daemon=True).start()

    def records(self, name: str, kind: int) -> list[bytes]:
        def record(kind: int, data: bytes) -> bytes:
            return encode_name(name) + struct.pack(">2HIH", kind, 1, 0, len(data)) + data

        if target := self.aliases.get(name):
            return [record(5, encode_name(target)), *self.records(target, kind)]

        found = [each for each in self.addresses.get(name, []) if (":" in each) == (kind != 1)]
        if found and name in self.rotating:
            self.addresses[name] = [*found[1:], found[0]]
            del found[1:]
        family = socket.AF_INET if kind == 1 else socket.AF_INET6
        return [record(kind, socket.inet_pton(family, each)) for each in found]

    def serve(self) -> None:
        while True:
            query, sender = self.socket.recvfrom(512)
            labels, at = [], 12
            while length := query[at]:
                labels.append(query[at + 1 : at + 1 + length].decode())
                at += 1 + length
            name = ".".join(labels)
            self.queries.append(name)

            found = self.records(name, query[at + 2])
            flags = 0x8180 if name in self.addresses or name in self.aliases else 0x8183
            reply = query[:2] + struct.pack(">5H", flags, 1, len(found), 0, 0) + query[12 : at + 5]
            self.socket.sendto(reply + b"".join(found), sender)


class Network:
    """What gateways share. The namespaces go with this process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.guest, self.host, self.world = Namespace(), Namespace(), Namespace()
        self.guest.ip("address add 192.0.2.15/32 dev lo", "route add default dev lo src 192.0.2.15")
        self.guest.feed(["nft", "-f", "-"], REDIRECT)
        self.host.ip(
            f"link add wire type veth peer wire netns /proc/{os.getpid()}/fd/{self.world.fd}",
            f"address add {HOST}/24 dev wire",
            "address add 2001:db8::1/64 dev wire nodad",
            "link set wire up",
        )
        self.world.ip(
            *(f"address add {each}/24 dev wire" for each in (ORIGIN, OTHER_ORIGIN, RESOLVER)),
            f"address add {ORIGIN_IPV6}/64 dev wire nodad",
            "link set wire up",
        )
        self.resolver = Resolver(self.world)

        self.berth_authority = make_authority(folder, "berth")
        self.intermediate = make_authority(folder, "intermediate", self.berth_authority)
        self.public_authority = make_authority(folder, "public")
        self.origin_identity = certify(
            folder, "origin", self.public_authority, "subjectAltName=DNS:a.test,DNS:b.test"
        )

    def resolving_by(self, resolver: str, command: Sequence[str]) -> list[str]:
        """Wraps a command so that it has a resolv.conf of its own."""
        path = self.folder / f"resolv-{resolver}.conf"

        # A server that has this file would drop its pooled VMs if it were written again.
        if not path.exists():
            path.write_text(f"nameserver {resolver}\nsearch corp.test\n")
        script = 'mount --bind "$0" /etc/resolv.conf && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, str(path), *command]


class Record(NamedTuple):
    outcome: str
    action: str
    target: str
    detail: str


def pack_text(text: str) -> bytes:
    return struct.pack("<I", len(text.encode())) + text.encode() + b"\0"


def unpack_text(data: bytes) -> tuple[str, bytes]:
    (length,) = struct.unpack_from("<I", data)
    return data[4 : 4 + length].decode(), data[5 + length :]


class Gateway:
    """The program, and the server's end of src/gateway/protocol.h."""

    FAILURE, CONFIGURE, WATCH, READ_RECORDS, READ_COUNTERS = 2, 3, 4, 5, 7

    def __init__(self, network: Network, program: Path) -> None:
        self.network = network
        self.acknowledged = 0
        with (
            network.host.socket(family=socket.AF_UNIX) as control,
            network.guest.socket() as tcp,
            network.guest.socket(socket.SOCK_DGRAM) as dns,
        ):
            control.bind("")
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            tcp.bind(("127.0.0.1", REDIRECT_PORT))
            dns.bind(("127.0.0.1", REDIRECT_PORT))
            control.listen()
            tcp.listen(1024)
            self.process = self.launch(program, [control, tcp, dns])
            self.link = network.host.socket(family=socket.AF_UNIX)
            self.link.settimeout(90)
            self.link.connect(control.getsockname())

    def launch(self, program: Path, sockets: Sequence[socket.socket]) -> subprocess.Popen[bytes]:
        fds = [each.fileno() for each in sockets]
        for each in sockets:
            each.setblocking(False)
        moves = "exec 903<&{} 904<&{} 905<&{} 3<&903 4<&904 5<&905".format(*fds)
        command = ["setpriv", "--pdeathsig", "KILL", "bash", "-c", f'{moves}; exec "$0"']
        trusted = {"SSL_CERT_FILE": str(self.network.public_authority.certificate)}
        with self.network.host.entered():
            return subprocess.Popen(
                self.network.resolving_by(RESOLVER, [*command, str(program)]),
                pass_fds=fds,
                env=os.environ | trusted | NO_OPENSSL_SETTINGS,
            )

    def close(self) -> None:
        died = self.process.poll()
        self.process.kill()
        self.process.wait()
        self.link.close()
        if died is not None:
            raise GatewayError(f"the gateway ended with status {died}")

    def ask(self, kind: int, payload: bytes = b"") -> bytes:
        self.link.sendall(struct.pack("<BxHII", 0xB7, kind, 0, len(payload)) + payload + b"\xa5")
        with self.link.makefile("rb") as reply:
            _, kind, _, length = struct.unpack("<BxHII", reply.read(12))
            payload = reply.read(length + 1)[:-1]
        if kind == self.FAILURE:
            raise GatewayError(unpack_text(payload[8:])[0])
        return payload

    def configure(
        self, policy: Mapping[str, Any], secrets: Mapping[str, str] | None = None, **settings: Any
    ) -> None:
        proxy = {"host": "", "port": 0, "authorization": "", "resolves": False}
        settings = {"connections_max": 256, **settings, "proxy": proxy | settings.get("proxy", {})}
        payload = pack_text(json.dumps({"policy": policy, "settings": settings}))
        payload += struct.pack("<I", len(secrets or {}))
        for credential, value in (secrets or {}).items():
            payload += pack_text(credential) + pack_text(value)
        for path in self.network.intermediate:
            payload += pack_text(path.read_text())
        self.ask(self.CONFIGURE, payload)

    def take_records(self) -> list[Record]:
        records: list[Record] = []
        while True:
            data = self.ask(self.READ_RECORDS, struct.pack("<Q", self.acknowledged))
            last, count = struct.unpack_from("<QI", data)
            if count == 0:
                return records
            self.acknowledged, data = last, data[12:]
            for _ in range(count):
                outcome = ("done", "allowed", "denied", "failed")[data[16]]
                action, data = unpack_text(data[24:])
                target, data = unpack_text(data)
                detail, data = unpack_text(data)
                records.append(Record(outcome, action, target, detail))

    def counters(self) -> dict[str, int]:
        values = struct.unpack("<4Q", self.ask(self.READ_COUNTERS))
        return dict(zip(("active", "total", "denied", "bytes"), values, strict=True))

    def memory_kib(self, field: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/smaps_rollup").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
