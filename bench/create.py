#!/usr/bin/env python3
"""Times create-to-first-command beside a cold boot of the same template.

A create is timed from its POST to the exit of the sandbox's first command. That sandbox is then
killed, and a boot is timed from its :start to the exit of the same command. The two alternate, so
a noisy machine slows both alike. Fails unless create is at least 8 times faster for /bin/true.
"""

import argparse
import sys
import time
from statistics import median

from local_server import BenchError, Server, local_server
from report import describe_cpu, print_timings

COMMANDS = {"/bin/true": ["/bin/true"], "sh -c true": ["sh", "-c", "true"]}
JUDGED_COMMAND = "/bin/true"
REQUIRED_RATIO = 8


def time_create_and_boot(server: Server, argv: list[str]) -> tuple[float, float]:
    began = time.perf_counter()
    sandbox = server.create()
    server.run(sandbox, argv)
    create = time.perf_counter() - began

    server.operate("POST", f"{sandbox}:kill")
    began = time.perf_counter()
    server.operate("POST", f"{sandbox}:start")
    server.run(sandbox, argv)
    boot = time.perf_counter() - began

    server.operate("DELETE", sandbox)
    return create, boot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="samples for each row (default 9)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")

    creates: dict[str, list[float]] = {name: [] for name in COMMANDS}
    boots: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with local_server() as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {rounds} rounds\n", flush=True)
        for _ in range(rounds):
            for name, argv in COMMANDS.items():
                create, boot = time_create_and_boot(server, argv)
                creates[name].append(create)
                boots[name].append(boot)

    kinds = {"create": creates, "cold boot": boots}
    print_timings({f"{kind} to {name}": kinds[kind][name] for name in COMMANDS for kind in kinds})
    print()
    ratios = {name: median(boots[name]) / median(creates[name]) for name in COMMANDS}
    for name, ratio in ratios.items():
        print(f"{name}: create is {ratio:.1f} times faster than a cold boot")
    if ratios[JUDGED_COMMAND] < REQUIRED_RATIO:
        raise BenchError(f"create must be {REQUIRED_RATIO} times faster for {JUDGED_COMMAND}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"create.py: {error}")
