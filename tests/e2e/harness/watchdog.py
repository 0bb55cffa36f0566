"""A process that ends the tests' servers and VMs when pytest cannot.

VMs outlive their server by design, so a killed pytest would leave them running for good. The
watchdog reads a pipe from pytest. When that closes, or is silent for too long, it ends everything
recorded under the tests' folder and removes the folder.
"""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import host
from harness.waiting import scaled

# Longer than any one test, the first of which may build the images.
SILENCE_SECONDS = 1800


class Watchdog:
    def __init__(self):
        # Not /tmp, which may be in memory: disks are linked or cloned from the cache.
        parent = os.environ.get("BERTH_TEST_DIR", "/var/tmp")
        self.folder = Path(tempfile.mkdtemp(prefix="berth-test-", dir=parent))
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, self.folder],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def feed(self):
        self._process.stdin.write(b".")

    def close(self):
        self._process.stdin.close()
        self._process.wait()


def watch_process(folder, pid):
    """Has the process ended along with `folder`, which is somewhere under the watchdog's."""
    Path(folder, f"{pid}.watched").touch()


def sweep(folder):
    for mark in list(Path(folder).rglob("*.watched")):
        host.end_with_children(int(mark.stem), mark.stat().st_mtime)
    host.end_recorded_vms(folder)
    shutil.rmtree(folder, ignore_errors=True)


def main():
    while select.select([0], [], [], scaled(SILENCE_SECONDS))[0] and os.read(0, 4096):
        pass
    sweep(sys.argv[1])


if __name__ == "__main__":
    main()
