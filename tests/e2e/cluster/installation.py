"""A whole cluster: PostgreSQL, S3, API replicas and workers."""

import contextlib
import secrets
import tempfile
from pathlib import Path

from balancer import Balancer
from harness import watchdog
from harness.postgres import Postgres
from harness.s3 import S3
from harness.server import Server
from harness.waiting import wait_until
from members import Replica, Worker
from observer import POLICY, Observer
from wiring import SERVICES, Wiring
from world import World


class Cluster(Server):
    """To clients it is one Server, whose `api` and `data_plane` are Balancers over the replicas.

    Inside its `with` block, the thread is in the world's namespace and the two services run.
    """

    def __init__(self, parent):
        self.folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
        self.data_dir = self.folder  # it has none; a Worker knows which sandboxes it has
        self.env = {}
        self.key = secrets.token_hex(32).encode()
        self.token = secrets.token_hex(32)
        self.replicas = []
        self.workers = []
        self.postgres = None
        self.s3 = S3(self.folder / "s3", SERVICES)
        self._parts = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as parts:
            parts.callback(watchdog.sweep, self.folder)
            self.world = World(self.folder)
            self.wiring = Wiring(self.world.network.world)
            self.observer = Observer(self.world)
            parts.enter_context(self.wiring.hub.entered())

            self.postgres = Postgres(self.folder, [SERVICES])
            parts.callback(self.postgres.close)
            parts.callback(self.s3.close)
            self.s3.start()
            self.postgres.start()
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_):
        self._parts.close()

    def own(self, member):
        """Has it closed with the cluster."""
        self._parts.callback(member.close)
        return member

    def add_replica(self, *flags):
        self.replicas.append(self.own(Replica(self, *flags)))
        return self.replicas[-1]

    def add_worker(self, *flags):
        self.workers.append(self.own(Worker(self, f"worker-{len(self.workers) + 1}", *flags)))
        return self.workers[-1]

    @property
    def members(self):
        return self.replicas + self.workers

    def start(self):
        """Starts the members that do not run, all at once."""
        for member in self.members:
            if not member.process:
                member.launch()
        for member in self.members:
            member.await_ready()
        self.api = Balancer([each.api for each in self.replicas])
        self.data_plane = Balancer([each.data_plane for each in self.replicas])
        for worker in self.workers:
            worker.wait_for(state="ready")
        return self

    def worker_of(self, sandbox):
        """By the records; None if it has none."""
        ((node,),) = self.postgres.query(f"SELECT node_id FROM sandboxes WHERE id = '{sandbox.id}'")
        return next((each for each in self.workers if each.id == node), None)

    def steward(self):
        def find():
            return next((each for each in self.workers if each.get()["steward"]), None)

        return wait_until(find, "there is a steward")

    def other_than(self, worker):
        return next(each for each in self.workers if each is not worker)

    @contextlib.contextmanager
    def only(self, worker):
        """The other is cordoned meanwhile."""
        other = self.other_than(worker)
        other.order("cordon")
        try:
            yield
        finally:
            other.order("uncordon")

    def create_on(self, worker, **fields):
        with self.only(worker):
            sandbox = self.create(**fields)
        assert worker.has(sandbox)
        return sandbox

    def create_watched(self, worker):
        return self.observer.watch(self.create_on(worker, network_policy=POLICY))

    def drain(self, worker):
        """Moves its sandboxes to the other worker, and opens it again."""
        worker.order("drain", mode="forced")
        worker.wait_for(drain_phase="drained")
        worker.order("undrain")
