"""The bare VMM as a baseline: QEMU restores a template's snapshot, and its agent runs a command.

There is no jail, cgroup, keeper, gateway, server or flush. The options are those of a real
sandbox's QEMU. Each VM's disk and tap are made before the clock starts. It needs root.
"""

import fcntl
import json
import os
import platform
import re
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from local_server import CALL_SECONDS, BenchError, Json, Server
from own_network import in_own_network

JAILS_OPTIONS = ("-L", "-sandbox")

TUNSETIFF = 0x400454CA
TAP_FLAGS = 0x0002 | 0x1000 | 0x4000  # IFF_TAP, IFF_NO_PI, IFF_VNET_HDR

# From src/wire/frame.h and message.h, whose layouts never change.
FRAME_HEADER = struct.Struct("<BxHII")
FRAME_START, FRAME_END = 0xB7, b"\xa5"
DONE, HELLO, WELCOME, THAW, SPAWN, READ, OUTPUT, PROCESS = 1, 10, 11, 21, 22, 23, 24, 26
EXITED_WITH_ZERO = struct.pack("<QQ", 1, 0)
STATUS_SIZE = 32


def encode(*fields: int | str | bytes | list[str]) -> bytes:
    encoded = b""
    for field in fields:
        if isinstance(field, int):
            encoded += struct.pack("<Q", field)
            continue
        encoded += struct.pack("<I", len(field))
        if isinstance(field, list):
            encoded += encode(*field)
        else:
            encoded += field.encode() + b"\0" if isinstance(field, str) else field
    return encoded


def make_tap() -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"tap0", TAP_FLAGS))
    return tap


class Recipe:
    """What a sandbox was restored from, and how."""

    def __init__(self, server: Server, sandbox: str) -> None:
        home = server.data_dir / "sandboxes" / Path(sandbox).name
        machine = json.loads((home / "machine.json").read_text())
        if machine["runtime"] != "qemu":
            raise BenchError("the bare restore needs QEMU; set BERTH_RUNTIME=qemu")
        self.base = server.data_dir / "bases" / machine["base"]
        self.blobs = {
            name: server.data_dir / "blobs" / machine[name] for name in ("root", "modules")
        }
        self.state = (self.base / "saved" / "state").read_bytes()

        words = Path(f"/proc/{server.pids(sandbox)[0]}/cmdline").read_text().split("\0")[1:-1]
        self.options = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if word not in JAILS_OPTIONS and before not in JAILS_OPTIONS
        ]


class BareVm:
    """Made ready to start. All that it holds goes with `stack`."""

    def __init__(self, recipe: Recipe, group: int, stack: ExitStack) -> None:
        self.recipe, self.group, self.stack = recipe, group, stack
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=recipe.base.parents[2]))
        self.disk = Path(folder, "disk")
        subprocess.run(["cp", "--sparse=always", recipe.base / "disk", self.disk], check=True)

        self.handed: list[int] = []
        self.sockets: dict[str, socket.socket] = {}
        stack.callback(self.close_handed)
        self.options = self.with_own_descriptors(recipe.options)
        self.monitor = stack.enter_context(self.sockets["monitor"].makefile("rb"))
        self.agent = stack.enter_context(self.sockets["agent"].makefile("rb"))

    def close_handed(self) -> None:
        while self.handed:
            os.close(self.handed.pop())

    def open_for(self, option: str, name: str) -> int:
        if option == "-netdev":
            return in_own_network(make_tap)
        if option == "-chardev":
            ours, theirs = socket.socketpair()
            ours.settimeout(CALL_SECONDS)
            self.sockets[name] = self.stack.enter_context(ours)
            return theirs.detach()
        if name == "disk":
            return os.open(self.disk, os.O_RDWR)
        return os.open(self.recipe.blobs[name], os.O_RDONLY)

    def with_own_descriptors(self, options: list[str]) -> list[str]:
        words = [re.sub(r"/handed/\d+", f"{self.recipe.base}/saved/memory", w) for w in options]
        for at, option in enumerate(words):
            if option in ("-add-fd", "-chardev", "-netdev"):
                # A disk's name is in the -drive that follows its descriptor.
                name = re.findall(r"\bid=(\w+)", " ".join(words[at:]))[0]
                self.handed.append(self.open_for(option, name))
                words[at + 1] = re.sub(r"\bfd=\d+", f"fd={self.handed[-1]}", words[at + 1])
        return words

    def await_monitor(self, mark: bytes) -> None:
        while mark not in (line := self.monitor.readline()):
            if not line or b'"error"' in line:
                raise BenchError(f"the bare QEMU failed: {line!r}")

    def execute(self, command: str, arguments: Json | None = None, *fds: int) -> None:
        request = json.dumps({"execute": command, "arguments": arguments or {}})
        socket.send_fds(self.sockets["monitor"], [request.encode()], fds)
        self.await_monitor(b'"return"')

    def ask_agent(self, channel: int, request: int, payload: bytes, reply: int) -> bytes:
        header = FRAME_HEADER.pack(FRAME_START, request, channel, len(payload))
        self.sockets["agent"].sendall(header + payload + FRAME_END)
        if len(header := self.agent.read(FRAME_HEADER.size)) < FRAME_HEADER.size:
            raise BenchError("the bare QEMU has ended")
        _, kind, _, length = FRAME_HEADER.unpack(header)
        answer = self.agent.read(length + 1)[:-1]
        if kind != reply:
            raise BenchError(f"the agent answered {request} with {kind}: {answer!r}")
        return answer

    def restore(self) -> None:
        process = subprocess.Popen(
            [f"qemu-system-{platform.machine()}", *self.options],
            stdin=subprocess.DEVNULL,
            pass_fds=self.handed,
            process_group=self.group,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        self.close_handed()

        self.await_monitor(b'"QMP"')
        self.execute("qmp_capabilities")
        events = {"capability": "events", "state": True}
        self.execute("migrate-set-capabilities", {"capabilities": [events]})
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.execute("getfd", {"fdname": "state"}, theirs.fileno())
            self.execute("migrate-incoming", {"uri": "fd:state"})
            ours.sendall(self.recipe.state)
        self.await_monitor(b'"completed"')
        self.execute("cont")

    def restore_and_run(self, argv: list[str]) -> None:
        """The command must print nothing. Its workload was saved frozen, so it needs the thaw."""
        self.restore()
        self.ask_agent(0, HELLO, encode(os.urandom(16), 1), WELCOME)
        thaw = encode(os.urandom(64), time.time_ns(), "bare", os.urandom(16).hex(), 1)
        self.ask_agent(1, THAW, thaw, DONE)
        self.ask_agent(1, SPAWN, encode("first", argv, [], "", "root", 0), PROCESS)
        output = self.ask_agent(1, READ, encode("first", 0), OUTPUT)
        if not output[-STATUS_SIZE:].startswith(EXITED_WITH_ZERO):
            raise BenchError(f"{argv} did not succeed in the bare VM")


@contextmanager
def bare_vms(recipe: Recipe, count: int) -> Iterator[list[BareVm]]:
    """They join the process group of a shell, which ends them if this process is killed."""
    with ExitStack() as stack:
        shell = ["sh", "-c", "read -r _; kill -KILL 0"]
        leader = stack.enter_context(
            subprocess.Popen(shell, stdin=subprocess.PIPE, process_group=0)
        )
        yield [BareVm(recipe, leader.pid, stack) for _ in range(count)]
