#!/usr/bin/env python3
"""Counts the creates that a cluster's control plane does in a second, with SIMULATED workers.

No VM runs. PostgreSQL and two API replicas are real, and so is each worker's control plane, with
its own connections, lease, claims and audit trails. Its node and S3 are simulated: a create is a
wait of 20 ms, and a delete one of 10 ms. All of it, and the clients, share this machine.

Clients ask over HTTP, each waiting for its operation to succeed before it asks again. A round
starts the cluster and warms it up, since each of its 500 connections has to plan each statement
once. It times creates alone, deletes those, and then times cycles of a create and a delete.
Rounds alternate between a database that starts empty and one with a long history, so a noisy
machine slows both alike.

Fails unless both do 200 creates a second, the history costs at most a tenth, which is what rounds
differ by, and every worker gets work.
"""

import argparse
import math
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

from fleet_history import describe_history, multiply_history
from fleet_rig import REPLICAS, Fleet, Postgres, local_postgres, simulated_fleet, wait_until
from lean_client import LeanClient
from local_server import BenchError
from report import describe_cpu, print_verdict

TARGET_RATE = 200
ALLOWED_RATIO = 0.9
EXPIRY_SECONDS = 1800


@dataclass
class Tally:
    """What has been measured of one kind of load on one database, over all rounds."""

    latencies: list[float] = field(default_factory=list)
    seconds: float = 0
    rates: list[float] = field(default_factory=list)
    cpu: Counter[str] = field(default_factory=Counter)  # microseconds

    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def figures(self) -> dict[str, str]:
        ordered, count = sorted(self.latencies), len(self.latencies)
        rows = {"a second": f"{self.rate():.0f}"}
        rows["  in each round"] = " ".join(f"{rate:.0f}" for rate in self.rates)
        for percent in (50, 95, 99):
            rows[f"p{percent}"] = f"{1000 * ordered[math.ceil(count * percent / 100) - 1]:.0f} ms"
        for name, used in self.cpu.items():
            rows[f"CPU each: {name}"] = f"{used / count / 1000:.2f} ms"
        rows["cores busy"] = f"{self.cpu.total() / self.seconds / 1e6:.2f}"
        return rows


@dataclass
class Subject:
    database: str
    creates: Tally = field(default_factory=Tally)
    cycles: Tally = field(default_factory=Tally)
    shares: list[int] = field(default_factory=list)  # each worker's creates, in each round


def on_each_client(fleet: Fleet, clients: int, task: Callable[[LeanClient], None]) -> None:
    def run(number: int) -> None:
        with closing(LeanClient(fleet.replicas[number % REPLICAS])) as client:
            task(client)

    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(run, range(clients)))


def measure(
    fleet: Fleet, clients: int, seconds: float, step: Callable[[LeanClient], None], tally: Tally
) -> None:
    """The clock runs until the last step that began in time has ended."""
    earlier, cpu, began = len(tally.latencies), fleet.cpu(), time.perf_counter()

    def repeat(client: LeanClient) -> None:
        now = time.perf_counter()
        while True:
            step(client)
            asked, now = now, time.perf_counter()
            tally.latencies.append(now - asked)
            if now - began >= seconds:
                return

    on_each_client(fleet, clients, repeat)
    elapsed = time.perf_counter() - began
    tally.seconds += elapsed
    tally.rates.append((len(tally.latencies) - earlier) / elapsed)
    tally.cpu.update({name: round(1e6 * (used - cpu[name])) for name, used in fleet.cpu().items()})


def cycle(client: LeanClient) -> None:
    client.operate("DELETE", client.create())


def time_creates(fleet: Fleet, subject: Subject, options: argparse.Namespace) -> None:
    made: list[str] = []

    def create(client: LeanClient) -> None:
        made.append(client.create())

    def delete_all(client: LeanClient) -> None:
        for sandbox in remaining:
            client.operate("DELETE", sandbox)

    measure(fleet, options.clients, options.seconds, create, subject.creates)
    shares = fleet.postgres.query(
        "SELECT (SELECT count(*) FROM sandboxes WHERE node_id = nodes.id AND state = 'running')"
        " FROM nodes",
        fleet.database,
    )
    if sum(map(int, shares)) != len(made):
        raise BenchError(f"{len(made)} creates succeeded, but the workers have {shares} running")
    subject.shares += map(int, shares)

    remaining = iter(made)
    on_each_client(fleet, options.clients, delete_all)


def await_expiry(fleet: Fleet) -> None:
    """The steward looks for old records as it starts, and then every ten minutes."""
    slow = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'berth'"
    slow += " AND state = 'active' AND query_start < now() - interval '100 ms'"
    wait_until(lambda: fleet.count(slow) == 0, "the steward was done", EXPIRY_SECONDS)


def run_round(postgres: Postgres, subject: Subject, options: argparse.Namespace) -> None:
    with simulated_fleet(postgres, subject.database, options.workers) as fleet:
        await_expiry(fleet)
        measure(fleet, options.clients, options.warm_up, cycle, Tally())
        time_creates(fleet, subject, options)
        measure(fleet, options.clients, options.seconds, cycle, subject.cycles)


def make_database(postgres: Postgres, name: str, operations: int) -> Subject:
    postgres.query(f"CREATE DATABASE {name}")
    if operations > 0:
        with simulated_fleet(postgres, name, 1) as fleet:
            on_each_client(fleet, 1, cycle)
        multiply_history(postgres, name, operations)
    return Subject(name)


def print_table(title: str, headings: list[str], tallies: list[Tally]) -> None:
    columns = [tally.figures() for tally in tallies]
    print(f"\n{title:22}", *(f"{heading:>20}" for heading in headings))
    for name in columns[0]:
        print(f"{name:22}", *(f"{column[name]:>20}" for column in columns))


def judge(empty: Subject, full: Subject) -> bool:
    rate = min(empty.creates.rate(), full.creates.rate())
    ratio = full.creates.rate() / empty.creates.rate()
    shares = empty.shares + full.shares
    findings = [
        (rate >= TARGET_RATE, f"{rate:.0f} simulated creates a second", f"at least {TARGET_RATE}"),
        (
            ratio >= ALLOWED_RATIO,
            f"{ratio:.2f} times as many with the history",
            f"1, or at least {ALLOWED_RATIO} for noise",
        ),
        (min(shares) > 0, f"each worker had {min(shares)} to {max(shares)} in a round", "not 0"),
    ]
    print()
    verdicts = [print_verdict(*finding) for finding in findings]
    return all(verdicts)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--workers", type=int, default=100, help="simulated (default 100)")
    parser.add_argument("--clients", type=int, default=64, help="at once (default 64)")
    parser.add_argument("--history", type=int, default=10**6, help="operations (default 1000000)")
    parser.add_argument("--rounds", type=int, default=3, help="on each database (default 3)")
    parser.add_argument("--seconds", type=float, default=10, help="of each load (default 10)")
    parser.add_argument("--warm-up", type=float, default=15, help="seconds (default 15)")
    options = parser.parse_args()

    limits = {"workers": 150, "clients": 256, "history": 10**7, "rounds": 100, "seconds": 60}
    limits["warm_up"] = 600
    for name, most in limits.items():
        if not 0 < getattr(options, name) <= most:
            parser.error(f"--{name.replace('_', '-')} must be above 0 and at most {most}")
    return options


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with local_postgres() as postgres:
        print(
            f"{options.workers} SIMULATED workers, {REPLICAS} replicas, {options.clients} clients;"
            f" {describe_cpu()}\n{postgres.describe()}",
            flush=True,
        )
        empty = make_database(postgres, "empty", 0)
        full = make_database(postgres, "history", options.history)
        print(f"history: {describe_history(postgres, full.database)}", flush=True)

        for number in range(options.rounds):
            for subject in (full, empty) if number % 2 else (empty, full):
                run_round(postgres, subject, options)

    headings = ["starting empty", f"{options.history:,} finished"]
    print_table("Creates", headings, [empty.creates, full.creates])
    print_table("Create and delete", headings, [empty.cycles, full.cycles])
    if not judge(empty, full):
        raise BenchError("a target was missed")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"fleet.py: {error}")
