"""A kernel that takes cells on one pipe and reports on another, in lines of JSON.

A report is an event with the `cell` that it belongs to, or {"type": "ready"}.
"""

import codecs
import contextlib
import json
import os
import select
import threading
from abc import abstractmethod

from . import events
from .kernel import Cell, Kernel

# All that a pipe can hold, so that one read empties it.
READ_SIZE = 1 << 20


class PipedKernel(Kernel):
    patience = 10

    @abstractmethod
    def _launch(self, requests: int, reports: int, stdout: int, stderr: int) -> None:
        """Calls _spawn() with the child's ends of the pipes."""

    @abstractmethod
    def _encode(self, cell: Cell) -> bytes: ...

    def _start(self) -> None:
        requests, self._requests = os.pipe()
        self._reports, reports = os.pipe()
        own_stdout, stdout = os.pipe()
        own_stderr, stderr = os.pipe()
        self._streams = {own_stdout: "stdout", own_stderr: "stderr"}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {end: decoder(errors="replace") for end in self._streams}
        self._sending = threading.Lock()

        self._resources.callback(self._close_requests)
        for end in (self._reports, *self._streams):
            self._resources.callback(os.close, end)
        try:
            self._launch(requests, reports, stdout, stderr)
        finally:
            for end in (requests, reports, stdout, stderr):
                os.close(end)

    def _close_requests(self) -> None:
        with self._sending:
            os.close(self._requests)
            self._requests = -1

    def _send(self, cell: Cell) -> None:
        with self._sending, contextlib.suppress(OSError):
            rest = self._encode(cell)
            while rest:
                rest = rest[os.write(self._requests, rest) :]

    def _relay_output(self) -> None:
        for end in select.select(list(self._streams), [], [], 0)[0]:
            data = os.read(end, READ_SIZE)
            if text := self._decoders[end].decode(data, final=not data):
                self._emit(events.output(self._streams[end], text))
            if not data:
                del self._streams[end]

    def _relay_report(self, line: bytes) -> None:
        report = json.loads(line)
        if report["type"] == "ready":
            self.settled.set()
        else:
            self._emit(report, report.pop("cell"))

    def _read(self) -> None:
        unfinished = b""
        while True:
            ready = select.select([self._reports, self._exit_fd, *self._streams], [], [])[0]

            # What was printed before a report is in the other pipes by now, and goes first.
            data = os.read(self._reports, READ_SIZE) if self._reports in ready else b""
            self._relay_output()
            *lines, unfinished = (unfinished + data).split(b"\n")
            for line in lines:
                self._relay_report(line)

            if not data and self._reports in ready:
                select.select([self._exit_fd], [], [], self.patience)
                return
            if not data and self._exit_fd in ready:
                return
