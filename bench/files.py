#!/usr/bin/env python3
"""Times PUT and GET of a file beside the raw channel that carries them. It needs root, and QEMU.

The raw channel moves as many bytes with no protocol and no disk; raw_channel.py says how. It is
also timed with the guest's disk at its end, which PUT and GET cannot do without. Each round has a
new sandbox, in which everything is done once to warm the emulator and then timed.
Fails unless both directions reach 70% of the raw channel without the disk.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from local_server import NO_POOL, BenchError, Server, connect, local_server
from raw_channel import BLOCK, raw_channel
from report import describe_cpu

MIB = 1 << 20
WARM_UP_BYTES = 8 * MIB
REQUIRED_SHARE = 0.7
YARDSTICKS = {"PUT": ("raw in", "raw in, to disk"), "GET": ("raw out", "raw out, from disk")}


def put(server: Server, sandbox: str, size: int) -> None:
    block = os.urandom(BLOCK)
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": str(size)}
    with connect(server.api_url) as connection:
        body = (block for _ in range(size // BLOCK))
        connection.request("PUT", f"{sandbox}/files?path={size}", body, headers)
        if (response := connection.getresponse()).status != 200:
            raise BenchError(f"PUT: {response.read()!r}")


def get(server: Server, sandbox: str, size: int) -> None:
    block = bytearray(BLOCK)
    headers = {"Authorization": f"Bearer {server.token}"}
    with connect(server.api_url) as connection:
        connection.request("GET", f"{sandbox}/files?path={size}", headers=headers)
        if sum(iter(partial(connection.getresponse().readinto, block), 0)) != size:
            raise BenchError("GET did not give the whole file")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(move: Callable[[int], None], size: int, vmm: int) -> tuple[float, float]:
    """Returns MB for each second, and for each second of the VMM's CPU time."""
    move(WARM_UP_BYTES)
    began, cpu_before = time.perf_counter(), cpu_seconds(vmm)
    move(size)
    return size / 1e6 / (time.perf_counter() - began), size / 1e6 / (cpu_seconds(vmm) - cpu_before)


def measure_round(server: Server, size: int) -> dict[str, tuple[float, float]]:
    sandbox = server.create()
    vmm = server.pids(sandbox)[0]
    rates = {"PUT": measure(partial(put, server, sandbox), size, vmm)}
    server.run(sandbox, ["sync"])
    rates["GET"] = measure(partial(get, server, sandbox), size, vmm)
    with raw_channel(server, sandbox) as raw:
        for name, move in (("PUT", raw.send), ("GET", raw.receive)):
            alone, with_disk = YARDSTICKS[name]
            rates[alone] = measure(move, size, vmm)
            rates[with_disk] = measure(partial(move, disk=True), size, vmm)
    server.operate("DELETE", sandbox)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="samples for each row (default 5)")
    parser.add_argument("--mib", type=int, default=256, help="the file's size (default 256)")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.mib < 32:
        parser.error("--rounds must be at least 1, and --mib at least 32")

    with local_server(*NO_POOL) as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {arguments.mib} MiB\n", flush=True)
        rounds = [measure_round(server, arguments.mib * MIB) for _ in range(arguments.rounds)]

    speed = {name: median(each[name][0] for each in rounds) for name in rounds[0]}
    per_cpu = {name: median(each[name][1] for each in rounds) for name in rounds[0]}
    for name in speed:
        print(
            f"{name:20} {speed[name]:6.0f} MB/s {per_cpu[name]:6.0f} MB per CPU second of the VMM"
        )
    print()
    for name, yardsticks in YARDSTICKS.items():
        for raw in yardsticks:
            by_time, by_cpu = speed[name] / speed[raw], per_cpu[name] / per_cpu[raw]
            print(f'{name} reaches {by_time:.0%} of "{raw}" by time, and {by_cpu:.0%} by CPU')
    if any(speed[name] < REQUIRED_SHARE * speed[raw] for name, (raw, _) in YARDSTICKS.items()):
        raise BenchError(f"each must reach {REQUIRED_SHARE:.0%} by time")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"files.py: {error}")
