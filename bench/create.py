#!/usr/bin/env python3
"""Times a create, and its first command, beside three baselines. It needs root, and QEMU.

One server has its default warm pool, and another has none. The baselines are a cold boot (the
:start of a killed sandbox), the bare VMM's restore of the same snapshot, and gVisor. They all take
turns, so a noisy machine slows them alike. Fails unless, by their medians:

  a create from the pool has succeeded in 1/250 of the time of a cold boot;
  its /bin/true has exited 50 times sooner than a cold boot's, and 3 times sooner than gVisor's;
  with an empty pool, that takes at most 1.25 times as long as with the bare VMM.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from bare_vmm import Recipe, bare_vms
from gvisor import RUNSC, time_gvisor
from lean_client import LeanClient
from local_server import NO_POOL, BenchError, Server, local_server
from report import describe_cpu, print_timings, print_verdict

COMMAND = ["/bin/true"]
SAMPLES_PER_BOOT = 3

# A server cleans up and prepares jails after its reply, which must not slow what is timed next.
SETTLE_SECONDS = 0.7

POOL, EMPTY, BARE, GVISOR, BOOT = "warm pool", "empty pool", "bare VMM", "gVisor", "cold boot"
RUNNING, EXITED = "until it runs", "to the exit of /bin/true"

# The first row must be this many times faster than the second.
SPEED_UPS = [
    ((POOL, RUNNING), (BOOT, RUNNING), 250),
    ((POOL, EXITED), (BOOT, EXITED), 50),
    ((POOL, EXITED), (GVISOR, EXITED), 3),
]
EMPTY_POOL_RATIO_MAX = 1.25

Samples = dict[tuple[str, str], list[float]]


def time_start(
    samples: Samples, kind: str, server: Server, start: Callable[[LeanClient], str]
) -> str:
    with closing(LeanClient(server)) as client:
        time.sleep(SETTLE_SECONDS)
        began = time.perf_counter()
        sandbox = start(client)
        running = time.perf_counter()
        client.run(sandbox, COMMAND)
        samples[kind, EXITED].append(time.perf_counter() - began)
        samples[kind, RUNNING].append(running - began)
    return sandbox


def time_pool(samples: Samples, server: Server) -> None:
    server.await_pools()
    ready = {folder.stat().st_ino for folder in (server.data_dir / "pool").iterdir()}
    sandbox = time_start(samples, POOL, server, LeanClient.create)
    if (server.data_dir / "sandboxes" / Path(sandbox).name).stat().st_ino not in ready:
        raise BenchError("a create did not get a VM from the pool")
    server.operate("DELETE", sandbox)
    server.await_pools()


def time_bare(samples: Samples, recipe: Recipe) -> None:
    with bare_vms(recipe, 1) as (vm,):
        time.sleep(SETTLE_SECONDS)
        began = time.perf_counter()
        vm.restore_and_run(COMMAND)
        samples[BARE, EXITED].append(time.perf_counter() - began)


def time_boot(samples: Samples, server: Server) -> None:
    sandbox = server.create()
    server.operate("POST", f"{sandbox}:kill")
    time_start(samples, BOOT, server, lambda client: client.operate("POST", f"{sandbox}:start"))
    server.operate("DELETE", sandbox)


def measure(pooled: Server, empty: Server, rounds: int) -> Samples:
    model = empty.create()
    recipe = Recipe(empty, model)
    empty.operate("DELETE", model)

    samples: Samples = defaultdict(list)
    for _ in range(rounds):
        for _ in range(SAMPLES_PER_BOOT):
            time_pool(samples, pooled)
            empty.operate("DELETE", time_start(samples, EMPTY, empty, LeanClient.create))
            time_bare(samples, recipe)
            if RUNSC:
                time.sleep(SETTLE_SECONDS)
                samples[GVISOR, EXITED].append(time_gvisor(COMMAND))
        time_boot(samples, empty)
    return samples


def judge(samples: Samples) -> bool:
    medians = {row: median(times) for row, times in samples.items()}
    verdicts = []
    for row, baseline, least in SPEED_UPS:
        if baseline not in medians:
            print("skipped gVisor, since runsc is not installed")
            continue
        ratio = medians[baseline] / medians[row]
        finding = f"{', '.join(row)}: {ratio:.1f} times faster than {baseline[0]}"
        verdicts.append(print_verdict(ratio >= least, finding, f"at least {least}"))

    ratio = medians[EMPTY, EXITED] / medians[BARE, EXITED]
    finding = f"{EMPTY}, {EXITED}: {ratio:.2f} times as long as {BARE}"
    met = print_verdict(ratio <= EMPTY_POOL_RATIO_MAX, finding, f"at most {EMPTY_POOL_RATIO_MAX}")
    return met and all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=7,
        help=f"cold boots; other rows get {SAMPLES_PER_BOOT} samples for each (default 7)",
    )
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")

    with local_server() as pooled, local_server(*NO_POOL) as empty:
        print(f"{empty.describe_runtime()}; {describe_cpu()}; {rounds} rounds\n", flush=True)
        samples = measure(pooled, empty, rounds)

    rows = [row for end in (RUNNING, EXITED) for row in samples if row[1] == end]
    print_timings({", ".join(row): samples[row] for row in rows})
    print()
    if not judge(samples):
        raise BenchError("a target was missed")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"create.py: {error}")
