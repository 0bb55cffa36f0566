#!/usr/bin/env python3
"""Measures what idle sandboxes cost, each after one command, and fails if a target is missed.

memory   Each takes at most 35 MiB of PSS, of which its keeper and gateway take at most 3 MiB.
sleep    The server, the keepers and the gateways together wake less than once a second, and use
         less than a thousandth of a core.

Each comes from the warm pool, where under emulation it has had more of its code translated.
What the sandboxes share is divided among them, so a small --count overstates their memory.
"""

import argparse
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from local_server import NO_POOL, BenchError, Server, local_server
from report import describe_cpu

FIRST_COMMAND = ["/bin/true"]
MEMBERS = ("VMM", "keeper", "gateway")

SANDBOX_MIB_MAX = 35
HELPERS_MIB_MAX = 3
WAKES_PER_SECOND_MAX = 1
CORES_MAX = 0.001

# A sandbox is watched closely for a few seconds after its last use.
SETTLE_SECONDS = 10


@dataclass
class Activity:
    switches: int
    cpu_seconds: float


def figures_in(path: Path, *names: str) -> int:
    """Adds up the lines of a /proc file that have one of these names."""
    lines = (line.split() for line in path.read_text().splitlines())
    return sum(int(words[1]) for words in lines if words and words[0].rstrip(":") in names)


def memory_mib(pid: int, name: str) -> float:
    return figures_in(Path(f"/proc/{pid}/smaps_rollup"), name) / 1024


def cpu_seconds(pid: int) -> float:
    """By the clock that clock_getcpuclockid() gives, which also counts threads that have ended."""
    return time.clock_gettime(~pid << 3 | 2)


def switches_by_thread(pids: Iterable[int]) -> dict[str, int]:
    found = {}
    for status in (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/status")):
        try:
            found[status.parent.name] = figures_in(
                status, "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"
            )
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


def measure_activity(groups: dict[str, list[int]], seconds: float) -> dict[str, Activity]:
    def sample() -> dict[str, tuple[dict[str, int], float]]:
        return {
            name: (switches_by_thread(pids), sum(map(cpu_seconds, pids)))
            for name, pids in groups.items()
        }

    before = sample()
    time.sleep(seconds)
    return {
        name: Activity(
            sum(count - before[name][0].get(thread, 0) for thread, count in switches.items()),
            cpu - before[name][1],
        )
        for name, (switches, cpu) in sample().items()
    }


def check_memory(server: Server, sandboxes: list[list[int]]) -> bool:
    print(f"\n{'MiB for each sandbox':20}  {'mean PSS':>9}  {'most PSS':>9}  {'mean private':>12}")

    def show(name: str, members: slice) -> float:
        sizes = [sum(memory_mib(pid, "Pss") for pid in pids[members]) for pids in sandboxes]
        own = [sum(memory_mib(pid, "Pss_Anon") for pid in pids[members]) for pids in sandboxes]
        print(f"{name:20}  {mean(sizes):9.2f}  {max(sizes):9.2f}  {mean(own):12.2f}")
        return max(sizes)

    for index, name in enumerate(MEMBERS):
        show(name, slice(index, index + 1))
    helpers = show("keeper and gateway", slice(1, None))
    whole = show("all three", slice(None))
    print(f"the server takes {memory_mib(server.pid, 'Pss'):.1f} MiB in all")
    return whole <= SANDBOX_MIB_MAX and helpers <= HELPERS_MIB_MAX


def check_sleep(server: Server, sandboxes: list[list[int]], seconds: float) -> bool:
    groups = {f"{name}s": [pids[index] for pids in sandboxes] for index, name in enumerate(MEMBERS)}
    activity = measure_activity({"server": [server.pid], **groups}, seconds)

    print(f"\n{f'in {seconds:g} quiet seconds':20}  {'context switches':>16}  {'CPU time':>12}")
    for name, each in activity.items():
        print(f"{name:20}  {each.switches:16}  {1000 * each.cpu_seconds:9.1f} ms")

    # A VMM runs its guest's timers, which are not Berth's.
    own = [each for name, each in activity.items() if name != "VMMs"]
    return (
        sum(each.switches for each in own) < WAKES_PER_SECOND_MAX * seconds
        and sum(each.cpu_seconds for each in own) < CORES_MAX * seconds
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count", type=int, default=200, help="sandboxes (default 200)")
    parser.add_argument("--seconds", type=int, default=30, help="of quiet (default 30)")
    parser.add_argument("--no-pool", action="store_true", help="restore each sandbox on request")
    options = parser.parse_args()
    if options.count < 1 or options.seconds < 1:
        parser.error("--count and --seconds must be at least 1")

    with local_server(*(NO_POOL if options.no_pool else ())) as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {options.count} sandboxes")
        paths = []
        for _ in range(options.count):
            server.await_pools()
            paths.append(server.create())
            server.run(paths[-1], FIRST_COMMAND)
        sandboxes = [server.pids(path) for path in paths]
        if any(len(pids) != len(MEMBERS) for pids in sandboxes):
            raise BenchError("sandboxes have no gateway on this host; see `berth doctor`")

        server.await_pools()
        time.sleep(SETTLE_SECONDS)
        met = {
            "sleep": check_sleep(server, sandboxes, options.seconds),
            "memory": check_memory(server, sandboxes),
        }

        # Figures for sandboxes that had died would mean nothing.
        for path in paths:
            server.run(path, FIRST_COMMAND)

    missed = [name for name, held in met.items() if not held]
    if missed:
        raise BenchError(f"targets missed: {', '.join(missed)}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"idle.py: {error}")
