#!/usr/bin/env python3
"""Measures what inspected HTTPS costs, with a native client in the guest's place. It needs root.

Throughput is bytes per second of the gateway's CPU time, the kernel's share included. A connection
is timed from its lookup to the end of a one-byte response, alternately through the gateway and
directly; the gateway resumes its TLS session with the origin, as it does in use.
Fails under 400 MB per CPU second either way, or if the gateway adds more than 3 ms.
"""

import argparse
import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from egress_rig import GUEST_RESOLVER, LIBC, ORIGIN, RESOLVER, Gateway, Network, check
from local_server import BUILD_DIR, BenchError
from report import describe_cpu

PEER = BUILD_DIR / "berth-bench-egress"
POLICY = {"egress": {"default_action": "deny", "allow": [{"domain": "a.test"}]}}
BODY_BYTES = 200_000_000
CONNECTIONS_PER_ROUND = 40
REQUIRED_MB_PER_CPU_SECOND = 400
ALLOWED_EXTRA_MS = 3


def fetch(
    network: Network, *, direct: bool, times: int = 1, up: int = 0, down: int = 1, h2: bool = False
) -> list[float]:
    """The client trusts one authority only, so it fails unless the gateway ended its TLS."""
    namespace, resolver, authority = (
        (network.host, RESOLVER, network.public_authority)
        if direct
        else (network.guest, GUEST_RESOLVER, network.berth_authority)
    )
    command = [
        str(word) for word in (PEER, "client", authority.certificate, times, up, down, int(h2))
    ]
    with namespace.entered():
        output = subprocess.check_output(network.resolving_by(resolver, command), timeout=120)
    return [float(line) for line in output.split()]


def cpu_seconds(gateway: Gateway) -> float:
    clock = ctypes.c_int()
    check(LIBC.clock_getcpuclockid(gateway.process.pid, ctypes.byref(clock)))
    return time.clock_gettime(clock.value)


def measure_throughput(gateway: Gateway, rounds: int, up: int, down: int) -> float:
    samples = []
    for _ in range(rounds):
        before = cpu_seconds(gateway)
        fetch(gateway.network, direct=False, up=up, down=down)
        samples.append((up + down) / 1e6 / (cpu_seconds(gateway) - before))
    return median(samples)


def measure_connections(network: Network, rounds: int, *, h2: bool) -> tuple[float, float]:
    """The median milliseconds directly, and through the gateway."""
    samples: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(rounds):
        for direct, times in samples.items():
            times += fetch(network, direct=direct, times=CONNECTIONS_PER_ROUND, h2=h2)
    return 1000 * median(samples[True]), 1000 * median(samples[False])


def measure(gateway: Gateway, rounds: int) -> None:
    gateway.configure(POLICY)
    unused = gateway.memory_kib("Pss")
    first = 1000 * fetch(gateway.network, direct=False)[0]
    connections = {
        offer: measure_connections(gateway.network, rounds, h2=h2)
        for offer, h2 in (("HTTP/1.1", False), ("HTTP/2 too", True))
    }
    download = measure_throughput(gateway, rounds, 0, BODY_BYTES)
    upload = measure_throughput(gateway, rounds, BODY_BYTES, 0)

    time.sleep(2)  # It gives memory back after a quiet second.

    print(f"download          {download:.0f} MB per CPU second")
    print(f"upload            {upload:.0f} MB per CPU second")
    for offer, (direct, inspected) in connections.items():
        print(f"new connection    {inspected - direct:+.2f} ms to {direct:.2f}, offering {offer}")
    print(f"first connection  {first:.1f} ms")
    print(f"idle memory       {unused} KiB PSS unused, {gateway.memory_kib('Pss')} after all this")
    if min(download, upload) < REQUIRED_MB_PER_CPU_SECOND:
        raise BenchError(f"it must carry {REQUIRED_MB_PER_CPU_SECOND} MB per CPU second")
    if max(inspected - direct for direct, inspected in connections.values()) > ALLOWED_EXTRA_MS:
        raise BenchError(f"it must add at most {ALLOWED_EXTRA_MS} ms to a connection")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of each measurement (default 5)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    if os.geteuid() != 0:
        raise BenchError("only root can make the network namespaces")
    if not PEER.exists():
        raise BenchError(f"{PEER} is missing; run scripts/build")

    print(f"{describe_cpu()}; {rounds} rounds\n", flush=True)
    with contextlib.ExitStack() as stack:
        network = Network(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        network.resolver.addresses["a.test"] = [ORIGIN]
        with network.world.entered():
            command = [str(PEER), "origin", *map(str, network.origin_identity)]
            origin = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(origin.kill)
        if not origin.stdout or not origin.stdout.readline():
            raise BenchError("the origin did not start")

        gateway = Gateway(network, BUILD_DIR / "berth-gateway")
        stack.callback(gateway.close)
        measure(gateway, rounds)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.SubprocessError) as error:
        sys.exit(f"egress.py: {error}")
