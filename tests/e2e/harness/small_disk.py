"""A server whose data folder is a small filesystem that a test can fill. It needs root."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import host, watchdog
from harness.waiting import wait_until


class SmallDisk:
    """Give it a server that has not started. The mount is in a namespace of its own, which a
    sleeping process holds and which ends with the server's folder."""

    def __init__(self, server, size_mib):
        self._server = server
        inside = server.data_dir
        script = """
            mount -t tmpfs -o "size=$2m,mode=700" tmpfs "$1"
            ln -s ../blobs "$1/blobs"; echo; exec sleep infinity
        """
        inside.mkdir()
        (server.folder / "blobs").mkdir()
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", script, "sh", inside, str(size_mib)],
            stdout=subprocess.PIPE,
        )
        watchdog.watch_process(server.folder, self._holder.pid)
        with self._holder.stdout as ready:
            assert ready.readline(), "the filesystem was not mounted"

        server.prefix = ["nsenter", f"--mount=/proc/{self._holder.pid}/ns/mnt"]
        server.flags += ["--data-dir", inside]
        server.data_dir = Path(f"/proc/{self._holder.pid}/root{inside}")

    def free_mib(self):
        status = os.statvfs(self._server.data_dir)
        return status.f_bavail * status.f_frsize / 2**20

    @contextlib.contextmanager
    def filled(self, but_mib=0):
        filler = self._server.data_dir / "filler"

        def grow():
            """It fails if a guest takes some of the space meanwhile."""
            missing = int((self.free_mib() - but_mib) * 2**20)
            with filler.open("ab") as file, contextlib.suppress(OSError):
                os.posix_fallocate(file.fileno(), file.tell(), missing)
            return self.free_mib() <= but_mib

        wait_until(grow, "the disk is full")
        try:
            yield
        finally:
            filler.unlink()

    def close(self):
        """The VMs' records go with the mount, so the VMs are ended first."""
        try:
            if self._server.process:
                self._server.stop()
        finally:
            host.end_recorded_vms(self._server.data_dir)
            self._holder.kill()
            self._holder.wait()
