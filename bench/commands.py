#!/usr/bin/env python3
"""Times a command's round trip and its output, each beside what the guest needs without Berth.

A round trip is from the request for /bin/true to its exit event, on connections that are kept open.
It is timed after a pause, as when a model thinks between commands, and back to back, when each
command also pays for clearing up after an earlier one. The yardstick is posix_spawn() and waitpid()
in the same guest, at the same pace. Each must be within 1.5 times its yardstick.

Output is dd's, read as server-sent events. It must reach 70% of the raw channel (raw_channel.py,
which needs root and QEMU), and the server and the keeper may not grow with its length. The same dd
is also timed into a pipe that nothing has to copy from, which no agent could beat.
"""

import argparse
import http.client
import json
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from statistics import median

from local_server import NO_POOL, BenchError, Server, connect, local_server
from raw_channel import BLOCK, raw_channel
from report import describe_cpu

MIB = 1 << 20
PACES = {"after a pause": 0.15, "back to back": 0.0}
TURNS = 4
WARM_UP_BYTES = 16 * MIB
ALLOWED_RATIO = 1.5
REQUIRED_SHARE = 0.7
ALLOWED_GROWTH = 4 * MIB

SPAWNER = """
import os, sys, time
def spawn():
    time.sleep(float(sys.argv[2]))
    began = time.perf_counter()
    os.waitpid(os.posix_spawn("/bin/true", ["/bin/true"], {}), 0)
    return time.perf_counter() - began
print([spawn() for _ in range(1 + int(sys.argv[1]))][1:], file=open("result", "w"))
"""

DRAINER = """
import fcntl, os, subprocess, sys, time
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
null = os.open("/dev/null", os.O_WRONLY)
source, sink = os.pipe()
fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, 1 << 19)
began = time.perf_counter()
subprocess.Popen(sys.argv[1:], stdout=sink)
os.close(sink)
while os.splice(source, null, 1 << 20):
    pass
print([time.perf_counter() - began], file=open("result", "w"))
"""


class Client:
    def __init__(
        self,
        server: Server,
        sandbox: str,
        api: http.client.HTTPConnection,
        data_plane: http.client.HTTPConnection,
    ) -> None:
        self.authorization = {"Authorization": f"Bearer {server.token}"}
        self.sandbox = sandbox
        self.api = api
        self.data_plane = data_plane

    def start(self, argv: list[str]) -> http.client.HTTPResponse:
        headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
        body = json.dumps({"command": argv}).encode()
        self.api.request("POST", f"{self.sandbox}/commands", body, headers | self.authorization)
        reply = json.load(self.api.getresponse())
        if not (attach := reply.get("attach")):
            raise BenchError(f"{argv[0]}: {reply['message']}")

        headers = {"Authorization": f"Bearer {attach['token']}"}
        self.data_plane.request("GET", attach["events_url"], headers=headers)
        return self.data_plane.getresponse()

    def run(self, argv: list[str]) -> float:
        began = time.perf_counter()
        check_end(argv, self.start(argv).read())
        return time.perf_counter() - began

    def time_in_guest(self, script: str, *arguments: str) -> list[float]:
        self.run(["python3", "-c", script, *arguments])
        self.api.request("GET", f"{self.sandbox}/files?path=result", headers=self.authorization)
        seconds: list[float] = json.load(self.api.getresponse())
        return seconds

    def receive(self, size: int) -> None:
        events = self.start(producer(size))
        received, tail = 0, b""
        while piece := events.read1(MIB):
            received += len(piece)
            tail = (tail + piece[-1024:])[-1024:]
        check_end(producer(size), tail)
        if received < size * 4 // 3:
            raise BenchError("some of the output is missing")


def check_end(argv: list[str], events: bytes) -> None:
    if b'"exit_code":0,"output_truncated":false' not in events:
        raise BenchError(f"{argv[0]} did not succeed: {events[-1024:]!r}")


def producer(size: int) -> list[str]:
    return ["dd", "if=/dev/zero", f"bs={BLOCK}", f"count={size // BLOCK}", "status=none"]


def compare_round_trips(client: Client, rounds: int) -> list[str]:
    """The two sides take turns, so that both meet the same noise. Returns what was missed."""
    misses = []
    for name, pause in PACES.items():
        outside, inside = [], []
        for _ in range(TURNS):
            inside += client.time_in_guest(SPAWNER, str(rounds // TURNS), str(pause))
            client.run(["/bin/true"])
            for _ in range(rounds // TURNS):
                time.sleep(pause)
                outside.append(client.run(["/bin/true"]))

        ratio = median(outside) / median(inside)
        print(
            f"/bin/true {name:14} {1000 * median(outside):6.1f} ms;"
            f" in the guest {1000 * median(inside):6.1f} ms; ratio {ratio:.2f}"
        )
        if ratio > ALLOWED_RATIO:
            misses.append(f"a round trip {name} must be within {ALLOWED_RATIO} times the spawn")
    return misses


def peak_memory(pids: list[int]) -> int:
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(1024 * int(status.partition("VmHWM:")[2].split()[0]) for status in statuses)


def rate(move: Callable[[int], None], size: int) -> float:
    began = time.perf_counter()
    move(size)
    return size / 1e6 / (time.perf_counter() - began)


def compare_output(server: Server, client: Client, size: int) -> list[str]:
    """Returns what was missed. The sandbox is only good for deleting afterwards."""
    relays = [server.pid, server.pids(client.sandbox)[1]]
    client.receive(WARM_UP_BYTES)
    memory_before = peak_memory(relays)
    output = rate(client.receive, size)
    growth = peak_memory(relays) - memory_before

    pipe = size / 1e6 / client.time_in_guest(DRAINER, *producer(size))[0]
    with raw_channel(server, client.sandbox) as channel:
        channel.receive(WARM_UP_BYTES)
        raw = rate(channel.receive, size)

    print(f"\n{size // MIB} MiB over the raw channel {raw:6.0f} MB/s")
    for name, speed in (("into a pipe and no further", pipe), ("to one reader", output)):
        print(f"  {name:28} {speed:6.0f} MB/s; {speed / raw:.0%}")
    print(f"The peak memory of the server and the keeper grew by {growth / MIB:.1f} MiB")

    targets = {
        f"output must reach {REQUIRED_SHARE:.0%} of raw": output >= REQUIRED_SHARE * raw,
        f"memory may grow by {ALLOWED_GROWTH // MIB} MiB": growth <= ALLOWED_GROWTH,
    }
    return [target for target, met in targets.items() if not met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40, help="round trips a row (default 40)")
    parser.add_argument("--mib", type=int, default=1024, help="the output's size (default 1024)")
    arguments = parser.parse_args()
    if arguments.rounds < TURNS or arguments.mib < 32:
        parser.error(f"--rounds must be at least {TURNS}, and --mib at least 32")

    with (
        local_server(*NO_POOL) as server,
        connect(server.api_url) as api,
        connect(server.data_plane_url) as data_plane,
    ):
        print(f"{server.describe_runtime()}; {describe_cpu()}\n", flush=True)
        client = Client(server, server.create(), api, data_plane)
        misses = compare_round_trips(client, arguments.rounds)
        misses += compare_output(server, client, arguments.mib * MIB)
    if misses:
        raise BenchError("; ".join(misses))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"commands.py: {error}")
