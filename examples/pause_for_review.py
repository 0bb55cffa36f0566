#!/usr/bin/env python3
"""A task makes a plan, is suspended while a person decides, and then carries on.

    SPACE_API_TOKEN=$(cat /var/lib/berth/token) python3 examples/pause_for_review.py

With no answer, the sandbox stays suspended, and the same script takes it up again on any later day:

    python3 examples/pause_for_review.py SANDBOX_ID PROCESS_ID
"""

import sys
from itertools import dropwhile, takewhile

from first_sandbox import Space, require
from sandboxes import Sandbox, run_example

WAITING = "Waiting for a decision."

# The plan is only in the shell's memory, so the task can finish only if that is kept.
TASK = f"""
mkdir logs && cd logs && mkfifo ../decision
touch -d '90 days ago' january.log february.log
touch today.log
plan=$(find . -name '*.log' -mtime +30 | sort)
echo "Plan: remove" $plan
echo "{WAITING}"
read decision < ../decision
if [ "$decision" = approved ]; then rm $plan; fi
echo "The plan was $decision. Left:" *
"""


def start(space: Space) -> tuple[Sandbox, str]:
    """Runs the task up to its question, and suspends it there."""
    sandbox = Sandbox.create(space, "review")
    try:
        task = sandbox.command(TASK)
        for line in takewhile(lambda line: line != WAITING, sandbox.lines(task)):
            print(line)
        sandbox.act("suspend")
    except BaseException:
        sandbox.delete()
        raise

    print(f"{sandbox.id} is suspended: it has no VM, and uses no memory.")
    return sandbox, task["process_id"]


def ask() -> str | None:
    decisions = {"y": "approved", "yes": "approved", "n": "rejected", "no": "rejected"}
    try:
        return decisions.get(input("Go ahead? [y/n/later] ").strip().lower())
    except (EOFError, KeyboardInterrupt):
        print()
        return None


def finish(sandbox: Sandbox, process_id: str, decision: str) -> None:
    sandbox.act("wake")

    # An attach token lasts five minutes, and a person may take days.
    task = sandbox.call("POST", f"/sessions/{process_id}:token")
    sandbox.run(f"echo {decision} > decision")
    for line in dropwhile(lambda line: line != WAITING, sandbox.lines(task)):
        if line != WAITING:
            print(line)
    sandbox.delete()


def main() -> None:
    require(len(sys.argv) in (1, 3), "give no arguments, or a sandbox's id and a process's id")
    space = Space()
    if len(sys.argv) == 3:
        sandbox, process_id = Sandbox(space, sys.argv[1]), sys.argv[2]
    else:
        sandbox, process_id = start(space)

    if decision := ask():
        finish(sandbox, process_id, decision)
    else:
        print(f"To decide later:\n  python3 {sys.argv[0]} {sandbox.id} {process_id}")


if __name__ == "__main__":
    run_example(main)
