"""A sandbox's channel with nothing of Berth's at either end. It needs root, and QEMU.

The server, the keeper and the agent are stopped, and their descriptors borrowed. What is left is
this process, the same VM in the same jail, and dd in the guest. That uses /dev/null and /dev/zero,
or with `disk`, a file.
"""

import ctypes
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from local_server import CALL_SECONDS, BenchError, Server, connect

BLOCK = 512 * 1024
KEEPER_FD_AGENT = 6
PIDFD_GETFD = 438
MARK = b"the channel is raw"

DD_ENDS = {
    b"r": ["of=/dev/null"],
    b"w": ["if=/dev/zero"],
    b"R": ["of=raw", "oflag=direct"],
    b"W": ["if=raw", "iflag=direct"],
}

# Init takes no signals, so it is stopped by tracing it. Each order is a letter and a block count.
GUEST = f"""
import ctypes, os, subprocess, time
libc = ctypes.CDLL(None)
number = next(n for n in os.listdir("/proc/1/fd") if "vport" in os.readlink("/proc/1/fd/" + n))
port = libc.syscall({PIDFD_GETFD}, os.pidfd_open(1), int(number), 0)
print("ready", flush=True)
time.sleep(2)
assert libc.ptrace(16, 1, 0, 0) == 0
os.waitpid(1, 0)
os.set_blocking(port, True)
os.write(port, {MARK!r})
while (order := os.read(port, 9)) != b"q":
    dd = ["dd", "bs={BLOCK}", "count=" + order[1:].decode(), "iflag=fullblock", "status=none"]
    os.write(port, b".")
    subprocess.run(dd + {DD_ENDS!r}[order[:1]], stdin=port, stdout=port)
    os.write(port, b".")
os.set_blocking(port, False)
libc.ptrace(17, 1, 0, 0)
"""


class RawChannel:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.block = bytearray(BLOCK)

    def order(self, letter: bytes, size: int) -> None:
        self.channel.sendall(b"%s%08d" % (letter, size // BLOCK))
        self.channel.recv(1)

    def send(self, size: int, disk: bool = False) -> None:
        self.order(b"R" if disk else b"r", size)
        for _ in range(size // BLOCK):
            self.channel.sendall(self.block)
        self.channel.recv(1)

    def receive(self, size: int, disk: bool = False) -> None:
        self.order(b"W" if disk else b"w", size)
        while size > 0:
            if not (length := self.channel.recv_into(self.block, min(size, BLOCK))):
                raise BenchError("the VM has ended")
            size -= length
        self.channel.recv(1)


def start_guests_end(server: Server, sandbox: str) -> None:
    body = {"command": ["python3", "-c", GUEST], "user": "root"}
    attach = server.call("POST", f"{sandbox}/commands", body)["attach"]
    with connect(server.data_plane_url) as connection:
        headers = {"Authorization": f"Bearer {attach['token']}"}
        connection.request("GET", attach["events_url"], headers=headers)
        if not any(b'"stdout"' in line for line in connection.getresponse()):
            raise BenchError("the guest could not take its agent's port; is the runtime QEMU?")


def borrow(pid: int, number: int) -> socket.socket:
    process = os.pidfd_open(pid)
    borrowed = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, number, 0)
    os.close(process)
    if borrowed < 0:
        raise BenchError("cannot borrow the keeper's channel; run this as root")
    return socket.socket(fileno=borrowed)


@contextmanager
def raw_channel(server: Server, sandbox: str) -> Iterator[RawChannel]:
    """The sandbox is only good for deleting afterwards."""
    keeper = server.pids(sandbox)[1]
    with ExitStack() as stack:
        channel = stack.enter_context(borrow(keeper, KEEPER_FD_AGENT))
        channel.settimeout(CALL_SECONDS)
        start_guests_end(server, sandbox)
        server.call("GET", f"{sandbox}/stats")  # By now the keeper has seen the reader leave.
        for pid in (server.pid, keeper):
            os.kill(pid, signal.SIGSTOP)
            stack.callback(os.kill, pid, signal.SIGCONT)

        heard = b""
        while not heard.endswith(MARK):
            if not (piece := channel.recv(BLOCK)):
                raise BenchError("the VM has ended")
            heard += piece
        yield RawChannel(channel)
        channel.sendall(b"q")
