"""A server that dies after a chosen step, by way of tests/crash/fuse.c."""

import contextlib
import ctypes
import http.client
import os
import re
import signal
import struct

from harness import host, watchdog
from harness.server import BUILD_DIR

_PR_SET_CHILD_SUBREAPER = 36


class Fuse:
    """Fit it before the server starts."""

    def __init__(self, server):
        self.server = server
        self._path = server.folder / "fuse"
        self._path.touch()
        self._set(0)
        server.env |= {
            "LD_PRELOAD": str(BUILD_DIR / "berth-test-fuse.so"),
            "BERTH_TEST_FUSE": str(self._path),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def _set(self, steps):
        with self._path.open("r+b") as file:
            file.write(struct.pack("q", steps))

    def _get(self):
        return struct.unpack("q", self._path.read_bytes())[0]

    def cgroups_made(self):
        """By any run of the server, whether or not it got to write them down."""
        return set(re.findall(r"^fuse: made (/sys/fs/cgroup/.*berth-.*)", self.server.log, re.M))

    def count(self, work):
        """How many steps the server takes while `work` is called."""
        self._set(0)
        work()
        return -self._get()

    def blow(self, step, work):
        """Calls `work`, and leaves the server dead. False if it never reached that step."""
        self._set(step)
        try:
            work()
        except (OSError, http.client.HTTPException, ValueError):
            if self._get() > 0:
                raise
        if self._get() > 0:
            self.server.process.kill()

        assert self.server.wait() == -signal.SIGKILL
        blown = self._get() <= 0
        self._set(0)
        return blown


class Orphanage(contextlib.AbstractContextManager):
    """Has this process inherit whatever a killed server started, recorded or not."""

    def __init__(self, server):
        self._server = server
        self._others = host.children(os.getpid())
        self._inherit(True)

    @staticmethod
    def _inherit(on):
        assert ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(on), 0, 0, 0) == 0

    def processes(self):
        """All that any run of the server has started, and that is still there."""
        running = {self._server.pid} if self._server.process else set()
        orphans = host.children(os.getpid()) - self._others - running
        orphans = {pid for pid in orphans if os.waitpid(pid, os.WNOHANG)[0] == 0}
        for pid in orphans:
            watchdog.watch_process(self._server.folder, pid)
        return orphans.union(*map(host.children, running))

    def __exit__(self, *_):
        self.processes()
        self._inherit(False)
