"""A language, a folder and the state that cells have left. It runs one cell at a time."""

import queue
import threading
import time
import uuid
from http import HTTPStatus
from typing import Protocol

from . import events
from .events import Event, RefusalError
from .kernel import Cell, Kernel
from .sandbox import Sandbox

# How often a wait looks up to see whether the client is still there.
TICK = 0.2

# An interrupt is lost if it comes just before the cell's code begins, so it is repeated.
INTERRUPT_INTERVAL = 3

START_SECONDS = 300


class Client(Protocol):
    def send(self, event: Event) -> None: ...

    def is_waiting(self) -> bool: ...


class Context:
    def __init__(
        self, language: str, kind: type[Kernel], cwd: str, sandbox: Sandbox, first: Kernel
    ) -> None:
        self.id = str(uuid.uuid4())
        self.language = language
        self.cwd = cwd
        self._kind = kind
        self._sandbox = sandbox
        self._turn = threading.Lock()  # held while a cell runs
        self._guard = threading.Lock()  # of the two below
        self._kernel = first
        self._is_closed = False

    def describe(self) -> dict[str, str]:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    def check_names(self, variables: dict[str, str]) -> None:
        for name in variables:
            if not self._kind.variable_name.fullmatch(name):
                raise RefusalError(f'env_vars: {self.language} cannot have a variable "{name}"')

    def await_ready(self) -> None:
        kernel = self._kernel
        if not kernel.settled.wait(START_SECONDS):
            problem = f"did not start within {START_SECONDS} s"
        elif kernel.ended.is_set():
            problem = kernel.describe_end()
        else:
            return
        raise RefusalError(
            f"the {self.language} kernel {problem}", HTTPStatus.INTERNAL_SERVER_ERROR
        )

    def restart(self) -> None:
        self._replace(self._kernel)
        self.await_ready()

    def close(self) -> None:
        with self._guard:
            self._is_closed = True
            self._kernel.kill()
        self._kernel.ended.wait(1)

    def _replace(self, old: Kernel) -> Kernel:
        with self._guard:
            if self._is_closed:
                raise RefusalError(f"the context {self.id} was removed", HTTPStatus.NOT_FOUND)
            if self._kernel is old:
                old.kill()
                self._kernel = self._kind(self.cwd, self._sandbox.variables)
            return self._kernel

    def run(self, cell: Cell, client: Client) -> None:
        """A cell whose client leaves is interrupted, or not begun."""
        while not self._turn.acquire(timeout=TICK):
            if not client.is_waiting():
                return
        try:
            kernel = self._kernel
            if kernel.ended.is_set() or self._is_closed:
                kernel = self._revive(kernel, client)
            while client.is_waiting():
                if kernel.settled.wait(TICK):
                    self._acquaint(kernel, cell)
                    kernel.submit(cell)
                    self._follow(kernel, cell, client)
                    return
        finally:
            self._turn.release()

    def _revive(self, old: Kernel, client: Client) -> Kernel:
        kernel = self._replace(old)
        if not old.is_end_reported:
            client.send(events.output("stderr", f"{self._describe_loss(old)}\n"))
        return kernel

    def _describe_loss(self, kernel: Kernel) -> str:
        return f"the {self.language} kernel {kernel.describe_end()}, and its state is lost"

    def _acquaint(self, kernel: Kernel, cell: Cell) -> None:
        """Only what has changed is set, so that what earlier cells did to the rest holds."""
        variables, identity = self._sandbox.variables, self._sandbox.identity()
        cell.lasting = dict(variables.items() - kernel.variables.items())
        cell.reseed = identity != kernel.identity
        kernel.variables, kernel.identity = variables, identity

    def _follow(self, kernel: Kernel, cell: Cell, client: Client) -> None:
        has_begun = False
        abandoned_at: float | None = None
        next_interrupt = 0.0

        while not (kernel.ended.is_set() and cell.events.empty()):
            try:
                event = cell.events.get(timeout=TICK)
                if event["type"] == events.END:
                    return
                has_begun = True
                client.send(event)
            except queue.Empty:
                pass

            if has_begun and not client.is_waiting():
                now = time.monotonic()
                if abandoned_at is None:
                    abandoned_at, next_interrupt = now, now + TICK
                if now - abandoned_at > kernel.patience:
                    kernel.kill()
                elif now >= next_interrupt:
                    kernel.interrupt()
                    next_interrupt = now + INTERRUPT_INTERVAL

        kernel.is_end_reported = client.is_waiting()
        client.send(events.error("KernelEnded", self._describe_loss(kernel)))
