"""Keeps what a baseline does to the network away from this machine's. It needs root."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from local_server import BenchError

CLONE_NEWNET = 0x40000000

Result = TypeVar("Result")


def in_own_network(work: Callable[[], Result]) -> Result:
    """Calls `work` on a thread in a new, empty network namespace."""

    def enter_and_work() -> Result:
        if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
            raise BenchError("cannot make a network namespace; run this as root")
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_work).result()
