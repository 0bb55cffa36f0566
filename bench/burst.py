#!/usr/bin/env python3
"""Times 100 creates at once, each with a command, beside 100 bare restores. Needs root and QEMU.

Each burst lasts until its last /bin/true has exited, and its VMs stay until then. Meanwhile another
process GETs a sandbox and the list by turns, 50 times a second, timing each from when it was due.
Fails if any call does, if the creates take over 1.3 times as long as the restores, or if the GETs'
p99 reaches 100 ms. With under 100 GETs there is no p99, and the slowest is judged.
"""

import argparse
import itertools
import math
import multiprocessing
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from statistics import median

from bare_vmm import Recipe, bare_vms
from lean_client import LeanClient
from local_server import BenchError, Server, local_server
from report import describe_cpu, print_timings, print_verdict

COMMAND = ["/bin/true"]
RATIO_MAX = 1.3
GET_INTERVAL = 0.02
GET_SECONDS_MAX = 0.1


def at_once(jobs: Sequence[Callable[[], None]]) -> list[float]:
    """Returns how long each took from their common start."""
    began: list[float] = []
    gate = threading.Barrier(len(jobs), lambda: began.append(time.perf_counter()))

    def work(job: Callable[[], None]) -> float:
        gate.wait()
        job()
        return time.perf_counter() - began[0]

    with ThreadPoolExecutor(len(jobs)) as threads:
        results = [threads.submit(work, job) for job in jobs]
    if failures := [failure for each in results if (failure := each.exception())]:
        raise BenchError(f"{len(failures)} of {len(jobs)} failed; the first: {failures[0]}")
    return [each.result() for each in results]


def keep_getting(server: Server, sandbox: str, pipe: Connection) -> None:
    client = LeanClient(server)
    pipe.send("ready")
    latencies = []
    due = time.perf_counter()
    for path in itertools.cycle([sandbox, "/v1/sandboxes"]):
        time.sleep(max(due - time.perf_counter(), 0))
        client.exchange("GET", path)
        latencies.append(time.perf_counter() - due)
        due += GET_INTERVAL
        if pipe.poll() and due > time.perf_counter():
            break
    pipe.send(latencies)


@contextmanager
def getting(server: Server, sandbox: str, latencies: list[float]) -> Iterator[None]:
    """In a process, since a thread would also wait for the interpreter's lock."""
    ours, theirs = multiprocessing.Pipe()
    getter = multiprocessing.Process(target=keep_getting, args=(server, sandbox, theirs))
    getter.start()
    theirs.close()
    try:
        ours.recv()
        yield
        ours.send("stop")
        latencies += ours.recv()
    except (EOFError, BrokenPipeError):
        raise BenchError("a GET failed") from None
    finally:
        getter.kill()
        getter.join()


def burst_of_creates(server: Server, count: int, watched: str, gets: list[float]) -> list[float]:
    sandboxes = []

    def create_and_run(client: LeanClient) -> None:
        sandboxes.append(sandbox := client.create())
        client.run(sandbox, COMMAND)

    with ExitStack() as stack:
        clients = [stack.enter_context(closing(LeanClient(server))) for _ in range(count)]
        with getting(server, watched, gets):
            times = at_once([partial(create_and_run, client) for client in clients])
    for sandbox in sandboxes:
        server.operate("DELETE", sandbox)
    return times


def burst_of_restores(recipe: Recipe, count: int) -> list[float]:
    with bare_vms(recipe, count) as vms:
        return at_once([partial(vm.restore_and_run, COMMAND) for vm in vms])


def judge(creates: list[list[float]], restores: list[list[float]], gets: list[float]) -> bool:
    ratio = median(map(max, creates)) / median(map(max, restores))
    finding = f"no create failed, and they took {ratio:.2f} times as long as the restores"
    in_time = print_verdict(ratio <= RATIO_MAX, finding, f"at most {RATIO_MAX}")

    tail = sorted(gets)[math.ceil(len(gets) * 99 / 100) - 1]
    finding = (
        f"{'p99' if len(gets) >= 100 else 'slowest'} of {len(gets)} GETs: {1000 * tail:.1f} ms"
    )
    target = f"under {1000 * GET_SECONDS_MAX:.0f}"
    return print_verdict(tail < GET_SECONDS_MAX, finding, target) and in_time


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count", type=int, default=100, help="VMs in a burst (default 100)")
    parser.add_argument("--rounds", type=int, default=1, help="bursts of each kind (default 1)")
    options = parser.parse_args()
    if options.count < 1 or options.rounds < 1:
        parser.error("--count and --rounds must be at least 1")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    creates, restores = [], []
    gets: list[float] = []
    with local_server() as server:
        server.await_pools()
        print(f"{server.describe_runtime()}; {describe_cpu()}; {options.count} at once", flush=True)
        server.await_pools()
        watched = server.create()
        recipe = Recipe(server, watched)
        for _ in range(options.rounds):
            print(f"the warm pool holds {server.await_pools()}", flush=True)
            restores.append(burst_of_restores(recipe, options.count))
            creates.append(burst_of_creates(server, options.count, watched, gets))

    print()
    print_timings(
        {
            "each create, to the exit of /bin/true": list(itertools.chain(*creates)),
            "each bare restore, to the same": list(itertools.chain(*restores)),
            "each GET meanwhile": gets,
        }
    )
    print()
    if not judge(creates, restores, gets):
        raise BenchError("a target was missed")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"burst.py: {error}")
