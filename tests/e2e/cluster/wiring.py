"""A cluster's network: a namespace for each member, around the one of egress/world.py's mocks.

    member ── inner bridge ── PostgreSQL, S3 and the other members
           └─ outer bridge ── the tests, and what sandboxes can reach

So a member that is cut off from the cluster can still be watched. The tests run in the world's
namespace, where ports of 127.0.0.1 lead to the members. Nothing here has an uplink.
"""

import os
from pathlib import Path

from egress_rig import Namespace

INNER = 128
OUTER = 192
SERVICES = f"198.51.100.{INNER + 1}"
ROUTER = f"198.51.100.{OUTER + 1}"

API_PORT = 8080
DATA_PORT = 8090
CLUSTER_PORT = 8070

TRANSLATION = """
table ip members {
    chain output { type nat hook output priority -100; }
    chain leaving {
        type nat hook postrouting priority 100
        oifname "outer" ip saddr 127.0.0.1 masquerade
    }
}"""


class Wiring:
    def __init__(self, hub):
        self.hub = hub
        self._count = 0
        for number, bridge, address in ((1, "inner", SERVICES), (2, "outer", ROUTER)):
            hub.ip(
                # Left to itself it takes a port's address, and another when that port is cut.
                f"link add {bridge} address 02:00:00:00:00:0{number} type bridge",
                f"address add {address}/26 dev {bridge}",
                f"link set {bridge} up",
            )
        hub.feed(["nft", "-f", "-"], TRANSLATION)
        with hub.entered():
            Path("/proc/sys/net/ipv4/conf/outer/route_localnet").write_text("1")

    def add_machine(self):
        self._count += 1
        return Machine(self.hub, self._count + 1)


class Machine:
    def __init__(self, hub, number):
        self.hub = hub
        self.number = number
        self.namespace = Namespace()
        self.inner_address = f"198.51.100.{INNER + number}"
        self.outer_address = f"198.51.100.{OUTER + number}"

        path = f"/proc/{os.getpid()}/fd/{self.namespace.fd}"
        for bridge, address in (("inner", self.inner_address), ("outer", self.outer_address)):
            hub.ip(
                f"link add {bridge}{number} type veth peer {bridge} netns {path}",
                f"link set {bridge}{number} master {bridge} up",
            )
            self.namespace.ip(f"address add {address}/26 dev {bridge}", f"link set {bridge} up")
        self.namespace.ip(f"route add default via {ROUTER}")

    def forward(self, port):
        """Returns a URL on the hub's loopback that leads to this machine's port."""
        near = port + 100 * self.number
        rule = f"ip daddr 127.0.0.1 tcp dport {near} dnat to {self.outer_address}:{port}"
        self.hub.feed(["nft", "-f", "-"], f"add rule ip members output {rule}")
        return f"http://127.0.0.1:{near}"

    def cut_off(self):
        """Its packets vanish, and nobody is told."""
        self.hub.ip(f"link set inner{self.number} nomaster")

    def heal(self):
        self.hub.ip(f"link set inner{self.number} master inner")
