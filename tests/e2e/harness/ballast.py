"""Memory that counts as a sandbox's. It stands for a guest that grows, but stops where told."""

import contextlib
import subprocess
import sys

import pytest

_PROGRAM = """
import sys
from pathlib import Path
goal, *groups = int(sys.argv[1]) << 20, *map(Path, sys.argv[2:])
for group in groups:
    (group / "cgroup.procs").write_text("0")
(pool,) = (each.parent for each in groups if (each / "memory.stat").exists())
usage, prefix = pool / "memory.usage_in_bytes", "total_"
if not usage.exists():
    usage, prefix = pool / "memory.current", ""

def held():
    figures = dict(line.split() for line in (pool / "memory.stat").read_text().splitlines())
    cached = (figures.get(prefix + name, 0) for name in ("active_file", "inactive_file"))
    return int(usage.read_text()) - sum(map(int, cached))

ballast = []
while held() < goal:
    ballast.append(b"x" * (1 << 20))
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def ballast(sandbox, until_mib):
    """Meanwhile the VMs of the sandbox's server hold that much in all, or did at the start."""
    groups = sandbox.record()["cgroups"] or pytest.skip("this host gives the server no cgroups")
    command = [sys.executable, "-Sc", _PROGRAM, str(until_mib), *groups]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"\n"
        yield
        assert process.poll() is None, "the kernel has killed the ballast"
