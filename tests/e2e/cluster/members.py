"""A cluster's servers, each on a machine of its own."""

import json
import os
import pwd
import subprocess
from pathlib import Path

from egress_rig import RESOLVER
from harness.client import Client
from harness.contract import Contract
from harness.sandbox import Sandbox
from harness.server import BERTH, COLD_CACHE_SECONDS, Server
from harness.waiting import scaled, wait_until
from wiring import API_PORT, CLUSTER_PORT, DATA_PORT

NODES = "/admin/api/v1/nodes"

LEASE = round(scaled(5))


class Member(Server):
    """It keeps its URLs over a restart."""

    def __init__(self, cluster, *flags):
        network = cluster.world.network
        trusted = {"SSL_CERT_FILE": str(network.public_authority.certificate)}
        super().__init__(
            cluster.folder,
            *flags,
            env={"DATABASE_URL": cluster.postgres.url, **trusted},
            prefix=network.resolving_by(RESOLVER, []),
        )
        self.cluster = cluster
        self.token = cluster.token
        self.machine = cluster.wiring.add_machine()
        self.url = self.machine.forward(API_PORT)
        self.program = BERTH
        self.home = self.folder  # as the server sees it
        for name, text in (("key", cluster.key), ("token", cluster.token.encode())):
            (self.folder / name).touch(0o600)
            (self.folder / name).write_bytes(text)

    def command_line(self):
        return [
            *(*self.prefix, self.program, "serve", "--data-dir", self.home / "data"),
            *("--key-file", self.home / "key", "--allow-plaintext"),
            *("--listen", f"{self.machine.outer_address}:{API_PORT}"),
            *self.role_flags(),
            *self.flags,
        ]

    def launch(self):
        with self.machine.namespace.entered():
            super().launch()

    def start(self):
        self.launch()
        return self.await_ready()

    def await_ready(self):
        wait_until(self._is_ready, "the member is ready", COLD_CACHE_SECONDS)
        return self

    def _is_ready(self):
        self._check_running()
        try:
            return Client(self.url).get("/readyz").status == 200
        except ConnectionError:
            return False


class Replica(Member):
    def __init__(self, cluster, *flags):
        super().__init__(cluster, *flags)
        self.data_url = self.machine.forward(DATA_PORT)

    def role_flags(self):
        listener = f"{self.machine.outer_address}:{DATA_PORT}"
        return ["--role=api", "--token-file", self.home / "token", "--data-listen", listener]

    def e2b_variables(self):
        environment = os.environ | self.client_environment()
        printed = json.loads(subprocess.check_output([BERTH, "env", "--json"], env=environment))
        return {name: value for name, value in printed.items() if name.startswith("E2B_")}

    def without_root(self):
        """It sees its folder and its program under /mnt, since it could not reach them."""
        user = pwd.getpwnam("nobody")
        (self.folder / "berth").touch()
        subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", self.folder], check=True)
        script = 'mount --bind "$0" /mnt && mount --bind "$1" /mnt/berth && shift && exec "$@"'
        self.prefix += ["sh", "-c", script, self.folder, BERTH, "setpriv", "--clear-groups"]
        self.prefix += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"]
        self.home = Path("/mnt")
        self.program = self.home / "berth"
        return self

    def await_ready(self):
        super().await_ready()
        plain = Client(self.url)
        admin = Contract(plain.get("/admin/api/openapi.json").expect(200))
        contract = Contract(plain.get("/openapi.json").expect(200), admin)
        self.api = Client(self.url, self.token, contract)
        self.data_plane = Client(self.data_url, None, contract)
        return self


class Worker(Member):
    def __init__(self, cluster, name, *flags):
        super().__init__(cluster, *flags)
        self.name = name
        self.env |= cluster.s3.environment
        self.address = (self.machine.inner_address, CLUSTER_PORT)

    def __repr__(self):
        return self.name

    def role_flags(self):
        return [
            *("--role=worker", f"--node-name={self.name}", f"--lease={LEASE}s"),
            *("--cluster-listen={}:{}".format(*self.address), f"--s3-url={self.cluster.s3.url}"),
        ]

    @property
    def id(self):
        return (self.data_dir / "node-id").read_text().strip()

    def get(self):
        """As operators see it."""
        return self.cluster.api.get(f"{NODES}/{self.id}").expect(200)

    def order(self, action, **body):
        return self.cluster.api.post(f"{NODES}/{self.id}:{action}", body or None).expect(200)

    def wait_for(self, **fields):
        wait_until(lambda: fields.items() <= self.get().items(), f"{self.name} has {fields}")

    def await_placers(self):
        """Waits for two reports. Replicas place by a copy, which they refresh more often."""
        for _ in range(2):
            seen = self.get()["last_seen_at"]
            wait_until(lambda seen=seen: self.get()["last_seen_at"] != seen, "it reports again")

    def has(self, sandbox):
        return (self.data_dir / "sandboxes" / sandbox.id).exists()

    def folders(self):
        return list((self.data_dir / "sandboxes").iterdir())

    def pids_of(self, sandbox):
        return Sandbox(self, sandbox.id).pids()
