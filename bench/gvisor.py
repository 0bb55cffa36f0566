"""gVisor as a baseline: `runsc do`, with no network and no cgroup."""

import shutil
import subprocess
import tempfile
import time

from local_server import CALL_SECONDS, BenchError
from own_network import in_own_network

RUNSC = shutil.which("runsc")


def time_gvisor(argv: list[str]) -> float:
    def run() -> float:
        with tempfile.TemporaryDirectory(prefix="berth-runsc-") as state:
            flags = ["--network=none", "--ignore-cgroups", f"--root={state}"]
            began = time.perf_counter()
            ended = subprocess.run(
                [str(RUNSC), *flags, "do", *argv],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=CALL_SECONDS,
            )
            took = time.perf_counter() - began
        if ended.returncode != 0:
            raise BenchError(f"runsc failed: {ended.stderr.decode(errors='replace')}")
        return took

    return in_own_network(run)
