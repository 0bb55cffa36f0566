#!/usr/bin/env python3
"""Times a create and its first command through E2B's Python SDK, and through the native API.

Both run `/bin/bash -l -c true`, which is what the SDK makes of the command `true`. The SDK's own
overhead is the same two calls against a stand-in that answers at once. They all take turns, with
the default warm pool and with none. Fails unless, by their medians, the SDK takes at most 1.2 times
as long as the native API and that overhead together.

Run it as root, with the .venv/bin/python that scripts/test makes. The SDK runs in a network
namespace that has only loopback.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from statistics import median

from e2b import Sandbox

from e2b_stand_in import stand_in
from egress_rig import Namespace
from lean_client import LeanClient
from local_server import BUILD_DIR, NO_POOL, BenchError, Server, local_server
from report import describe_cpu, print_timings, print_verdict

COMMAND = "true"
RATIO_MAX = 1.2

# A server cleans up and prepares jails after its reply, which must not slow what is timed next.
SETTLE_SECONDS = 0.7

NATIVE, SDK, OVERHEAD = "native API", "SDK", "SDK's overhead"

Samples = dict[str, list[float]]


def variables_for(server: Server) -> dict[str, str]:
    command = [str(BUILD_DIR / "berth"), "env", "--json", "--data-dir", str(server.data_dir)]
    printed: dict[str, str] = json.loads(subprocess.check_output(command))
    return {name: value for name, value in printed.items() if name.startswith("E2B_")}


def time_sdk(variables: dict[str, str]) -> tuple[float, Sandbox]:
    os.environ.update(variables)
    time.sleep(SETTLE_SECONDS)
    began = time.perf_counter()
    sandbox = Sandbox.create("seed")
    sandbox.commands.run(COMMAND)
    return time.perf_counter() - began, sandbox


def time_native(server: Server) -> float:
    with closing(LeanClient(server)) as client:
        time.sleep(SETTLE_SECONDS)
        began = time.perf_counter()
        sandbox = client.create()
        client.run(sandbox, ["/bin/bash", "-l", "-c", COMMAND])
        seconds = time.perf_counter() - began
    server.operate("DELETE", sandbox)
    return seconds


def measure(server: Server, rounds: int) -> Samples:
    samples: Samples = defaultdict(list)
    variables = variables_for(server)
    with stand_in() as api_url, stand_in() as sandbox_url:
        instant = variables | {"E2B_API_URL": api_url, "E2B_SANDBOX_URL": sandbox_url}
        for _ in range(1 + rounds):
            server.await_pools()
            samples[NATIVE].append(time_native(server))

            server.await_pools()
            seconds, sandbox = time_sdk(variables)
            samples[SDK].append(seconds)
            sandbox.kill()

            server.await_pools()
            samples[OVERHEAD].append(time_sdk(instant)[0])

    # The first round has the SDK's late imports, and its first connections.
    return {name: times[1:] for name, times in samples.items()}


def judge(name: str, samples: Samples) -> bool:
    ratio = median(samples[SDK]) / (median(samples[NATIVE]) + median(samples[OVERHEAD]))
    finding = f"{name}: the SDK takes {ratio:.2f} times as long as the native API plus its overhead"
    return print_verdict(ratio <= RATIO_MAX, finding, f"at most {RATIO_MAX}")


def forget_other_servers() -> None:
    for name in list(os.environ):
        if name.startswith(("E2B_", "SPACE_")) or name.lower().endswith("_proxy"):
            del os.environ[name]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=11, help="samples of each (default 11)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    if os.geteuid() != 0:
        raise BenchError("only root can make a network namespace")

    # This one can still reach a mirror, and so builds the images if they are not cached.
    with local_server(*NO_POOL) as server:
        print(f"{server.describe_runtime()}; {describe_cpu()}; {rounds} rounds\n", flush=True)

    forget_other_servers()
    if len(os.listdir("/proc/self/task")) > 1:
        raise BenchError("a thread has started, and would stay outside the namespace")
    results = {}
    with Namespace().entered():
        for name, flags in {"warm pool": (), "empty pool": NO_POOL}.items():
            with local_server(*flags) as server:
                results[name] = measure(server, rounds)

    print_timings({f"{name}, {row}": each[row] for name, each in results.items() for row in each})
    print()
    verdicts = [judge(name, samples) for name, samples in results.items()]
    if not all(verdicts):
        raise BenchError("a target was missed")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"sdk.py: {error}")
