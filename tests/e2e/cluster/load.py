"""A client that keeps taking sandboxes through their lives, whatever befalls the cluster."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from balancer import BROKEN
from harness.sandbox import Sandbox
from harness.server import TEMPLATE
from harness.waiting import PATIENCE, scaled, wait_until
from observer import BEACON, POLICY


class Lost(Exception):
    """The sandbox's node was lost before anything of it was stored."""


class Load:
    """It keeps each request that was acknowledged. Only a node's loss excuses a failure."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.acknowledged = []
        self.lives = 0
        self._checked = 0
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._running = self._pool.submit(self._run)

    def _run(self):
        while not self._stopping.is_set():
            accepted = self._ask("POST", "", {"template": TEMPLATE, "network_policy": POLICY})
            sandbox = Sandbox(self.cluster, accepted["sandbox_id"])
            self.cluster.succeed(accepted["operation_id"])
            try:
                self._use(sandbox)
                self.lives += 1
            except Lost:
                pass
            self.cluster.succeed(self._ask("DELETE", f"/{sandbox.id}")["operation_id"])
            assert self.cluster.api.get(sandbox.path).status == 404

    def _ask(self, method, path, body=None):
        request = (method, f"/v1/sandboxes{path}", body)
        key = str(uuid.uuid4())
        reply = self.cluster.api.request(*request, key=key)
        if reply.status == 409:
            raise Lost(reply)
        self.acknowledged.append((request, key, reply.expect(202)["operation_id"]))
        return reply.json

    def _use(self, sandbox):
        word = uuid.uuid4().hex
        try:
            self._command(sandbox, ["bash", "-c", BEACON, sandbox.id], "started")
            self._command(sandbox, f"echo {word} | tee word /dev/shm/word", word)
            suspend = self._ask("POST", f"/{sandbox.id}:suspend")["operation_id"]
            if (ended := self.cluster.outcome(suspend))["state"] != "succeeded":
                raise Lost(ended)
        except Lost:
            assert self._is_lost(sandbox), sandbox.get()
            raise

        # From here on, no fault may cost it anything.
        self.cluster.succeed(self._ask("POST", f"/{sandbox.id}:wake")["operation_id"])
        self._command(sandbox, "cat word /dev/shm/word", f"{word}\n{word}", may_be_lost=False)

    def _is_lost(self, sandbox):
        return sandbox.get()["failure_reason"] == "node_lost"

    def _command(self, sandbox, command, expected, may_be_lost=True):
        """A stream ends early when its replica or its worker does, so the command is run again."""

        def prints_it():
            try:
                with sandbox.command(command).attach() as stream:
                    while expected.encode() not in stream.stdout and stream.read():
                        pass
            except (*BROKEN, AssertionError) as error:
                print(f"load: {sandbox.id}: {error!r}")
                if may_be_lost and self._is_lost(sandbox):
                    raise Lost from error
                return False
            is_there = expected.encode() in stream.stdout
            assert is_there or not stream.of_type("process_exited") or may_be_lost, stream
            return is_there

        wait_until(prints_it, f"{sandbox.id} prints {expected!r}")

    def _count(self):
        if self._running.done():
            self._running.result()
        return len(self.acknowledged)

    def check(self):
        """The load goes on, all that it was promised has ended, and a repeat changes nothing."""
        count = self._count()
        if self._stopping.is_set():
            return
        wait_until(lambda: self._count() > count, "the load goes on", 2 * PATIENCE)
        self._check_up_to(count)

    def _check_up_to(self, count):
        for request, key, operation_id in self.acknowledged[self._checked : count]:
            self.cluster.outcome(operation_id)
            again = self.cluster.api.request(*request, key=key)
            assert again.expect(202)["operation_id"] == operation_id
        self._checked = count

    def finish(self):
        """Lets the present sandbox's life end. It can be called again."""
        self._stopping.set()
        self._pool.shutdown(wait=False)
        self._running.result(scaled(2 * PATIENCE))
        self._check_up_to(len(self.acknowledged))
