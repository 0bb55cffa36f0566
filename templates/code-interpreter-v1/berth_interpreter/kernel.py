"""A child process that runs cells.

A thread of the kernel's own reads all that the process says, and passes on what belongs to the
current cell. The rest is dropped, so that something left running in the background never blocks.
"""

import contextlib
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .events import END, Event

# Past this, a client that reads slowly holds the kernel's reader back.
QUEUED_EVENTS = 64


@dataclass
class Cell:
    code: str
    temporary: dict[str, str]  # variables for this cell alone
    lasting: dict[str, str] = field(default_factory=dict)  # the sandbox's that the kernel lacks
    reseed: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    events: queue.Queue[Event] = field(default_factory=lambda: queue.Queue(QUEUED_EVENTS))


class Kernel(ABC):
    # How long an interrupted cell may go on before the process is killed, in seconds.
    patience: float
    variable_name = re.compile("[^=]+")

    def __init__(self, cwd: str, variables: dict[str, str]) -> None:
        self.variables = variables
        self.identity: str | None = None
        self.is_end_reported = False
        self.settled = threading.Event()  # it is ready for a cell, or has ended
        self.ended = threading.Event()  # and all its events have been queued
        self._cwd = cwd
        self._cell: Cell | None = None
        self._reaping = threading.Lock()
        self._resources = contextlib.ExitStack()
        try:
            scratch = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
            self._folder = Path(self._resources.enter_context(scratch))
            self._start()
        except BaseException:
            self._resources.close()
            raise
        threading.Thread(target=self._attend, daemon=True).start()

    @abstractmethod
    def _start(self) -> None:
        """Calls _spawn()."""

    @abstractmethod
    def _read(self) -> None:
        """Sets `settled`, and calls _emit(), until `_exit_fd` is readable."""

    @abstractmethod
    def _send(self, cell: Cell) -> None:
        """Does nothing if the process has ended."""

    def _spawn(
        self,
        command: Sequence[str],
        variables: dict[str, str],
        stdin: int = subprocess.DEVNULL,
        stdout: int = subprocess.DEVNULL,
        stderr: int | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=self._cwd,
            env=os.environ | self.variables | variables,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        self._exit_fd = os.pidfd_open(self._process.pid)
        self._resources.callback(os.close, self._exit_fd)

    def _attend(self) -> None:
        try:
            with self._resources:
                self._read()
        finally:
            self.kill()
            with self._reaping:
                self._process.wait()
            self.ended.set()
            self.settled.set()

    def _emit(self, event: Event, cell_id: str | None = None) -> None:
        cell = self._cell
        if cell and cell_id in (None, cell.id):
            if event["type"] == END:
                self._cell = None
            cell.events.put(event)

    def _signal(self, number: signal.Signals) -> None:
        with self._reaping, contextlib.suppress(ProcessLookupError, PermissionError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, number)

    def submit(self, cell: Cell) -> None:
        """The caller then reads the cell's events, up to END or until the kernel has ended."""
        self._cell = cell
        self._send(cell)

    def interrupt(self) -> None:
        self._signal(signal.SIGINT)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def describe_end(self) -> str:
        status = self._process.returncode
        return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
