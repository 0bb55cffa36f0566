#!/usr/bin/env python3
"""Times the same small workloads on this host and inside a sandbox. It has no target.

Each is timed by the /usr/bin/python3 that runs it, and those are the same program if the host runs
the seed's release of Debian. Host and guest take turns, after one run that does not count.
"""

import argparse
import base64
import json
import subprocess
import sys
from statistics import median

from local_server import NO_POOL, BenchError, Server, connect, local_server
from report import describe_cpu

WORKLOADS = {
    "A Python loop of 1 million additions": "for i in range(1_000_000): i += 1",
    "Compressing 4 MiB with zlib": "zlib.compress(text)",
    "SHA-256 of 32 MiB": "for _ in range(8): hashlib.sha256(text)",
    "100,000 system calls": "for _ in range(100_000): os.getppid()",
    "Touching 64 MiB of new memory": "b'x' * (64 << 20)",
    "Running /bin/true 20 times": "for _ in range(20): subprocess.run('/bin/true')",
    "Starting Python": "subprocess.run([sys.executable, '-c', ''])",
}

TIMER = f"""
import hashlib, json, os, subprocess, sys, timeit, zlib
text = " ".join(map(str, range(700_000))).encode()[:4 << 20]
work = {list(WORKLOADS.values())!r}
print(json.dumps([timeit.timeit(each, number=1, globals=globals()) for each in work]))
"""
COMMAND = ["/usr/bin/python3", "-c", TIMER]


def output_in(server: Server, sandbox: str) -> bytes:
    attach = server.call("POST", f"{sandbox}/commands", {"command": COMMAND})["attach"]
    with connect(server.data_plane_url) as connection:
        headers = {"Authorization": f"Bearer {attach['token']}"}
        connection.request("GET", attach["events_url"], headers=headers)
        lines = [line for line in connection.getresponse() if line.startswith(b"data:")]
    frames = [json.loads(line.removeprefix(b"data:")) for line in lines]
    output = b"".join(base64.b64decode(frame.get("data_base64", "")) for frame in frames)
    if not any(frame.get("exit_code") == 0 for frame in frames):
        raise BenchError(f"the workloads failed in the guest: {output!r}")
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="samples for each row (default 5)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")

    hosts, guests = [], []
    with local_server(*NO_POOL) as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {rounds} rounds\n", flush=True)
        sandbox = server.create()
        for _ in range(1 + rounds):
            hosts.append(json.loads(subprocess.check_output(COMMAND)))
            guests.append(json.loads(output_in(server, sandbox)))

    width = max(map(len, WORKLOADS))
    print(f"{'':{width}}  {'host':>11}  {'guest':>11}  ratio")
    for at, name in enumerate(WORKLOADS):
        host, guest = (1000 * median(run[at] for run in runs[1:]) for runs in (hosts, guests))
        print(f"{name:{width}}  {host:8.1f} ms  {guest:8.1f} ms  {guest / host:5.1f}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"emulation.py: {error}")
