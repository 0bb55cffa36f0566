"""A `berth serve` with a data folder of its own, on ports that the kernel picks."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import host, postgres, watchdog
from harness.client import Client
from harness.contract import Contract
from harness.sandbox import Sandbox
from harness.waiting import PATIENCE, scaled, wait_until

ROOT = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("BERTH_BUILD_DIR") or ROOT / "build").resolve()
BERTH = BUILD_DIR / "berth"

TEMPLATE = "seed:latest"
COLD_CACHE_SECONDS = 1200
SANITIZER_MARKS = ("Sanitizer", "runtime error:")

# Often set for some other program, whose database no test may touch.
os.environ.pop("DATABASE_URL", None)
os.environ.pop("BERTH_DATABASE_URL", None)

# Nor may the host's own configuration file count.
os.environ["BERTH_CONFIG"] = os.devnull


class Server:
    """Nothing runs until start(). close() must follow; the fixtures see to that.

    `flags` are added to the command line and `env` to the environment. `prefix` is a command that
    executes the server in its own place, such as `unshare --mount`. It keeps no warm pool and
    no prepared jail unless a flag asks, so all its processes are the test's own doing.

    With BERTH_TEST_DATABASE=postgres it gets a database of its own, unless `env` has DATABASE_URL.
    """

    def __init__(self, parent, *flags, env=None, prefix=()):
        self.folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
        self.data_dir = self.folder / "data"
        self.log_path = self.folder / "log"
        self.log_path.touch()
        self.flags = list(flags)
        self.env = {"BERTH_WARM_POOL_MAX": "0", "BERTH_PREPARED_JAILS": "0", **(env or {})}
        if os.environ.get("BERTH_TEST_DATABASE") == "postgres" and "DATABASE_URL" not in self.env:
            self.env["DATABASE_URL"] = postgres.shared().new_database()
        self.prefix = list(prefix)
        self.process = None
        self.api = None
        self.data_plane = None
        self.token = None
        self._orphans = set()

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """Of every run on this folder."""
        return self.log_path.read_text(errors="replace")

    def command_line(self):
        listeners = ["--listen", "127.0.0.1:0", "--data-listen", "127.0.0.1:0"]
        return [*self.prefix, BERTH, "serve", "--data-dir", self.data_dir, *listeners, *self.flags]

    def client_environment(self):
        return {
            "SPACE_API_URL": self.api.url,
            "SPACE_DATA_PLANE_URL": self.data_plane.url,
            "SPACE_API_TOKEN": self.token,
        }

    def copy_base(self, other):
        """Takes the other's oldest, which is of the default size."""
        self.data_dir.mkdir(mode=0o700, exist_ok=True)
        (self.data_dir / "bases").mkdir(mode=0o700)
        subprocess.run(["cp", "-a", min(other.bases()), self.data_dir / "bases"], check=True)

        # A base serves only the installation whose authority it trusts.
        subprocess.run(["cp", "-a", other.data_dir / "keys", self.data_dir], check=True)
        return self

    def bases(self):
        return set((self.data_dir / "bases").iterdir())

    def doctor(self):
        """What `berth doctor` says, as one line."""
        command = [BERTH, "doctor", "--data-dir", self.data_dir]
        return " ".join(subprocess.run(command, capture_output=True, text=True).stdout.split())

    def launch(self):
        """Starts the process and waits for nothing."""
        assert self.process is None, "the server is running"
        (self.data_dir / "endpoints").unlink(missing_ok=True)
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command_line(),
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        watchdog.watch_process(self.folder, self.pid)

    def start(self, ready=True):
        """Returns once a create would work; with `ready` false, once the server listens."""
        self.launch()
        endpoints = wait_until(self._endpoints, "the server listens")
        self.token = (self.data_dir / "token").read_text().strip()

        plain = Client(endpoints["SPACE_API_URL"])
        admin = Contract(plain.get("/admin/api/openapi.json").expect(200))
        contract = Contract(plain.get("/openapi.json").expect(200), admin)
        self.api = Client(endpoints["SPACE_API_URL"], self.token, contract)
        self.data_plane = Client(endpoints["SPACE_DATA_PLANE_URL"], None, contract)
        if ready:
            wait_until(self._is_ready, "the server is ready", COLD_CACHE_SECONDS)
        return self

    def _check_running(self):
        assert self.process.poll() is None, f"the server has exited:\n{self.log}"

    def _endpoints(self):
        self._check_running()
        path = self.data_dir / "endpoints"
        return path.exists() and dict(line.split("=", 1) for line in path.read_text().split())

    def _is_ready(self):
        self._check_running()
        return self.api.get("/readyz").status == 200

    def wait(self):
        """Waits for the process to end by itself, and returns its exit status."""
        status = self.process.wait(scaled(PATIENCE))
        (self.folder / f"{self.pid}.watched").unlink()
        self.process = None
        return status

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        status = self.wait()
        assert status == 0, f"the server's exit status is {status}"

    def kill(self):
        """As `kill -9`."""
        self._check_running()
        orphans = host.children(self.pid)
        self.process.kill()
        self.wait()
        for pid in orphans:
            watchdog.watch_process(self.folder, pid)
        self._orphans |= orphans

    def surviving_orphans(self):
        """The processes that were a killed server's children, and still run."""
        return set(filter(host.is_alive, self._orphans))

    def restart(self):
        """On the same folder, with new ports."""
        if self.process:
            self.stop()
        return self.start()

    def close(self):
        """Ends the server and its VMs whatever happens, and fails if it did not end cleanly."""
        try:
            if self.process:
                self.stop()
            assert not any(mark in self.log for mark in SANITIZER_MARKS), "a sanitizer spoke"
        except BaseException:
            print(f"The server's log:\n{self.log}")
            raise
        finally:
            if self.process:
                host.end_with_children(self.pid, time.time())
                self.process.wait()
            watchdog.sweep(self.folder)

    def outcome(self, operation_id):
        """Waits for the operation to end, and returns it."""

        def ended():
            reply = self.api.get(f"/v1/operations/{operation_id}", headers={"Prefer": "wait=10"})
            operation = reply.expect(200)
            return operation["state"] not in ("queued", "running") and operation

        return wait_until(ended, f"{operation_id} has ended", 2 * PATIENCE)

    def succeed(self, operation_id):
        operation = self.outcome(operation_id)
        assert operation["state"] == "succeeded", operation["terminal_error"]
        return operation

    def fail(self, operation_id, code, reason=None):
        """Checks that the operation fails in that way, and returns its message."""
        operation = self.outcome(operation_id)
        assert (operation["state"], operation["terminal_error_code"]) == ("failed", code), operation
        assert reason is None or operation["terminal_error"].get("reason") == reason, operation
        return operation["terminal_error"]["message"]

    def begin_create(self, **fields):
        """Returns the Sandbox and its operation's id, without waiting."""
        origin = {} if "snapshot_id" in fields else {"template": TEMPLATE}
        accepted = self.api.post("/v1/sandboxes", origin | fields).expect(202)
        return Sandbox(self, accepted["sandbox_id"]), accepted["operation_id"]

    def create(self, **fields):
        sandbox, operation_id = self.begin_create(**fields)
        self.succeed(operation_id)
        if expected := (os.environ | self.env).get("BERTH_EXPECT_ACCELERATOR"):
            assert sandbox.get()["accelerator"] == expected
        return sandbox

    def children(self, fork):
        """The Sandboxes that a fork's operation made."""
        return [Sandbox(self, each["sandbox_id"]) for each in fork["result"]["results"]]

    def sandbox_ids(self):
        return [item["id"] for page in self.api.pages("/v1/sandboxes", 1000) for item in page]

    def snapshot_ids(self):
        return [item["id"] for page in self.api.pages("/v1/snapshots", 1000) for item in page]

    def delete_everything(self):
        """Sandboxes first, since they may be taking snapshots."""
        replies = [self.api.delete(f"/v1/sandboxes/{each}") for each in self.sandbox_ids()]
        for reply in replies:
            if reply.status != 404:
                self.outcome(reply.expect(202)["operation_id"])
        for each in self.snapshot_ids():
            self.api.delete(f"/v1/snapshots/{each}").expect(200)
        assert self.sandbox_ids() == self.snapshot_ids() == []
