#!/usr/bin/env python3
"""Measures what suspend, wake and fork cost, and fails if one of three targets is missed.

size     With the same work done, each takes at most 1.3 times as long for 4 GiB as for 512 MiB.
fork     From a lightly used sandbox to its child's first command is 6 times faster than a boot.
sharing  The idle children of a parent that wrote 300 MiB take at most 50 MiB of PSS each.

The things that are compared alternate, so a noisy machine slows both alike.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from local_server import NO_POOL, BenchError, Server, local_server
from report import describe_cpu, print_timings

SMALL_MIB, LARGE_MIB = 512, 4096
WORK_MIB = 32
SIZE_RATIO_MAX = 1.3

FIRST_COMMAND = ["/bin/true"]
FORK_RATIO_MIN = 6

PARENT_MIB = 1024
WRITTEN_MIB = 300
PSS_MIB_MAX = 50

Samples = dict[str, list[float]]


@contextmanager
def timed(samples: Samples, name: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    samples[name].append(time.perf_counter() - began)


def write_memory(server: Server, sandbox: str, mib: int) -> None:
    server.run(sandbox, ["sh", "-c", f"yes | head -c {mib}M >/dev/shm/data"])


def compare_sizes(server: Server, options: argparse.Namespace) -> bool:
    samples: Samples = defaultdict(list)
    for _ in range(options.rounds):
        for size in (SMALL_MIB, LARGE_MIB):
            sandbox = server.create(size)
            write_memory(server, sandbox, WORK_MIB)
            with timed(samples, f"suspend, {size} MiB"):
                server.operate("POST", f"{sandbox}:suspend")
            with timed(samples, f"wake, {size} MiB"):
                server.operate("POST", f"{sandbox}:wake")
            with timed(samples, f"fork, {size} MiB"):
                (child,) = server.fork(sandbox, 1)
            for each in (child, sandbox):
                server.operate("DELETE", each)

    print_timings(dict(sorted(samples.items())))
    ratios = {
        step: median(samples[f"{step}, {LARGE_MIB} MiB"])
        / median(samples[f"{step}, {SMALL_MIB} MiB"])
        for step in ("suspend", "wake", "fork")
    }
    for step, ratio in ratios.items():
        print(f"{step}: {LARGE_MIB} MiB takes {ratio:.2f} times as long as {SMALL_MIB} MiB")
    return max(ratios.values()) <= SIZE_RATIO_MAX


def compare_fork_and_boot(server: Server, options: argparse.Namespace) -> bool:
    samples: Samples = defaultdict(list)
    for _ in range(options.rounds):
        sandbox = server.create()
        server.run(sandbox, ["sh", "-c", "echo draft >notes; ls -l"])
        with timed(samples, "fork to first command"):
            (child,) = server.fork(sandbox, 1)
            server.run(child, FIRST_COMMAND)
        server.operate("DELETE", child)

        server.operate("POST", f"{sandbox}:kill")
        with timed(samples, "cold boot to first command"):
            server.operate("POST", f"{sandbox}:start")
            server.run(sandbox, FIRST_COMMAND)
        server.operate("DELETE", sandbox)

    print_timings(samples)
    ratio = median(samples["cold boot to first command"]) / median(samples["fork to first command"])
    print(f"a fork is {ratio:.1f} times faster than a cold boot")
    return ratio >= FORK_RATIO_MIN


def pss_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def measure_sharing(server: Server, options: argparse.Namespace) -> bool:
    parent = server.create(PARENT_MIB)
    write_memory(server, parent, WRITTEN_MIB)
    samples: Samples = defaultdict(list)
    with timed(samples, f"fork into {options.children}"):
        children = server.fork(parent, options.children)
    print_timings(samples)

    def measure(when: str) -> float:
        sizes = [sum(map(pss_mib, server.pids(child))) for child in children]
        print(f"PSS of a child {when}: mean {mean(sizes):.1f} MiB, most {max(sizes):.1f} MiB")
        return max(sizes)

    for child in children:
        server.run(child, FIRST_COMMAND)
    idle = measure("that is idle after one command")

    # Pages that nobody has touched are in nobody's PSS, shared or not.
    for child in children:
        server.run(child, ["dd", "if=/dev/shm/data", "of=/dev/null", "bs=1M"])
    measure(f"that has also read the {WRITTEN_MIB} MiB")

    for each in (parent, *children):
        server.operate("DELETE", each)
    return idle <= PSS_MIB_MAX


TARGETS = {"size": compare_sizes, "fork": compare_fork_and_boot, "sharing": measure_sharing}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=9, help="samples for each row (default 9)")
    parser.add_argument("--children", type=int, default=64, help="for sharing (default 64)")
    parser.add_argument("--only", choices=TARGETS, help="measure one target")
    options = parser.parse_args()
    if options.rounds < 1 or options.children < 1:
        parser.error("--rounds and --children must be at least 1")

    missed = []
    with local_server(*NO_POOL) as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {options.rounds} rounds")
        for name in [options.only] if options.only else TARGETS:
            print(flush=True)
            if not TARGETS[name](server, options):
                missed.append(name)
    if missed:
        raise BenchError(f"targets missed: {', '.join(missed)}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"lifecycle.py: {error}")
