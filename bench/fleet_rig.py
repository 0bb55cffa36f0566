"""What fleet.py measures: a throwaway PostgreSQL, two replicas, and simulated workers."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from local_server import BUILD_DIR, CALL_SECONDS, BenchError, Server, wait_until_ready

REPLICAS = 2
WORKERS_PER_PROCESS = 25
CREATE_MS = 20
DELETE_MS = 10
LONGEST_QUERY = 3600

# All else is PostgreSQL's default. A worker keeps three connections, and more while it is busy.
SETTINGS = {"max_connections": "1000", "shared_buffers": "1GB", "max_wal_size": "4GB"}


def wait_until(condition: Callable[[], bool], what: str, seconds: float = CALL_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited in vain until {what}")
        time.sleep(0.2)


def find_postgres() -> Path:
    """Debian keeps the server's programs out of PATH."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *debian]))
    if not initdb:
        raise BenchError("PostgreSQL is not installed; try: apt-get install postgresql")
    return Path(initdb).resolve().parent


@contextmanager
def running(
    command: list[str], log: Path, url: str = "", ending: int = signal.SIGTERM
) -> Iterator[subprocess.Popen[bytes]]:
    """The end of its log is shown only if something fails."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=os.environ | {"DATABASE_URL": url},
            stderr=output,
            cwd="/",
            start_new_session=True,
        )
    try:
        yield process
    except Exception:
        sys.stderr.writelines(log.read_text(errors="replace").splitlines(keepends=True)[-10:])
        raise
    finally:
        process.send_signal(ending)
        process.wait(CALL_SECONDS)


@dataclass
class Postgres:
    programs: Path
    home: Path
    port: int
    password: str
    pid: int = 0

    def url(self, database: str) -> str:
        return f"postgresql://berth:{self.password}@127.0.0.1:{self.port}/{database}"

    def client(self, name: str) -> list[str]:
        return [str(self.programs / name), f"-h{self.home}", f"-p{self.port}", "-Uberth"]

    def is_ready(self) -> bool:
        return subprocess.call([*self.client("pg_isready"), "-q", "-dpostgres"]) == 0

    def query(self, sql: str, database: str = "postgres") -> list[str]:
        """Gives a line for each row."""
        command = [*self.client("psql"), "-XqAt", "-vON_ERROR_STOP=1", database]
        done = subprocess.run(
            command, input=sql, capture_output=True, text=True, timeout=LONGEST_QUERY, check=False
        )
        if done.returncode != 0:
            raise BenchError(f"PostgreSQL: {done.stderr.strip()}")
        return done.stdout.splitlines()

    def count(self, sql: str, database: str = "postgres") -> int:
        return int(self.query(sql, database)[0])

    def describe(self) -> str:
        names = ["fsync", "synchronous_commit", *SETTINGS]
        version, *values = self.query("".join(f"SHOW {n};" for n in ["server_version", *names]))
        settings = ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
        return f"PostgreSQL {version.split()[0]} on the same cores: {settings}"


@contextmanager
def local_postgres() -> Iterator[Postgres]:
    programs = find_postgres()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    # Not /tmp, which may be in memory and so flatter the figures.
    with tempfile.TemporaryDirectory(prefix="berth-bench-", dir="/var/tmp") as folder:
        home = Path(folder)
        postgres = Postgres(programs, home, port, secrets.token_hex(12))
        (home / "password").write_text(postgres.password)
        (home / "password").chmod(0o644)

        unprivileged = []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            ids = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"]
            unprivileged = ["setpriv", *ids, "--clear-groups"]

        initdb = [str(programs / "initdb"), f"-D{home}/data", "--no-sync", "-EUTF8", "--locale=C"]
        initdb += ["-Uberth", f"--pwfile={home}/password"]
        initdb += ["--auth-local=trust", "--auth-host=scram-sha-256"]
        subprocess.run([*unprivileged, *initdb], stdout=subprocess.DEVNULL, cwd="/", check=True)

        server = [str(programs / "postgres"), f"-D{home}/data", f"-k{home}", f"-p{port}"]
        server += ["-h127.0.0.1", *(f"--{name}={value}" for name, value in SETTINGS.items())]
        with running([*unprivileged, *server], home / "log", ending=signal.SIGQUIT) as process:
            postgres.pid = process.pid
            wait_until(postgres.is_ready, "PostgreSQL was ready")
            yield postgres


def cpu_seconds(roots: list[int]) -> float:
    """Of those processes and their children, living or not."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = path.read_text().rpartition(")")[2].split()
            if int(path.parent.name) in roots or int(fields[1]) in roots:
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@dataclass
class Fleet:
    postgres: Postgres
    database: str
    replicas: list[Server]
    worker_pids: list[int]

    def cpu(self) -> dict[str, float]:
        return {
            "PostgreSQL": cpu_seconds([self.postgres.pid]),
            "replicas": cpu_seconds([replica.pid for replica in self.replicas]),
            "workers": cpu_seconds(self.worker_pids),
            "client": time.process_time(),
        }

    def count(self, sql: str) -> int:
        return self.postgres.count(sql, self.database)


def write_secret(path: Path, text: str) -> str:
    path.parent.mkdir(exist_ok=True)
    path.touch(0o600)
    path.write_text(text)
    return str(path)


@contextmanager
def simulated_fleet(postgres: Postgres, database: str, workers: int) -> Iterator[Fleet]:
    """The same nodes join again each time that it is started on a database."""
    for program in ("berth", "berth-bench-workers"):
        if not (BUILD_DIR / program).exists():
            raise BenchError(f"{BUILD_DIR / program} is missing; run scripts/build")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="berth-bench-")))
        key = write_secret(folder / "key", (postgres.password * 3)[:64])
        token, url = secrets.token_hex(32), postgres.url(database)
        fleet = Fleet(postgres, database, [], [])

        for data_dir in (folder / f"replica-{number}" for number in range(REPLICAS)):
            command = [str(BUILD_DIR / "berth"), "serve", "--role", "api", "--key-file", key]
            command += ["--token-file", write_secret(data_dir / "token", token)]
            command += ["--listen", "127.0.0.1:0", "--data-listen", "127.0.0.1:0"]
            command += ["--data-dir", str(data_dir)]
            replica = stack.enter_context(running(command, data_dir.with_suffix(".log"), url))
            fleet.replicas.append(wait_until_ready(replica, data_dir))

        processes = []
        for first in range(0, workers, WORKERS_PER_PROCESS):
            numbers = (first, min(WORKERS_PER_PROCESS, workers - first), CREATE_MS, DELETE_MS)
            command = [str(BUILD_DIR / "berth-bench-workers"), key, str(folder), *map(str, numbers)]
            processes.append(stack.enter_context(running(command, folder / f"{first}.log", url)))
        fleet.worker_pids = [process.pid for process in processes]

        def all_are_ready() -> bool:
            if any(process.poll() is not None for process in processes):
                raise BenchError("the simulated workers did not start")
            ready = "SELECT count(*) FROM nodes WHERE report::json ->> 'ready' = 'true'"
            return fleet.count(ready) == workers

        wait_until(all_are_ready, "the workers were ready")
        yield fleet
