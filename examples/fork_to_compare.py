#!/usr/bin/env python3
"""Tries two approaches from one prepared state, keeps the better one, and deletes the other.

SPACE_API_TOKEN=$(cat /var/lib/berth/token) python3 examples/fork_to_compare.py
"""

from concurrent.futures import ThreadPoolExecutor

from first_sandbox import Space, confirm
from sandboxes import Sandbox, run_example

PREPARE = "mkdir work && seq 20000 > work/numbers"

# Each destroys its input, so they could not share a sandbox. The smaller result wins.
APPROACHES = {
    "gzip": "gzip work/numbers",
    "deltas": "awk '{ print $1 - last; last = $1 }' work/numbers | gzip > work/deltas.gz"
    " && rm work/numbers",
}


def size_after(sandbox: Sandbox, script: str) -> int:
    return int(sandbox.run(f"{script}\ncat work/* | wc -c"))


def compare(space: Space) -> Sandbox:
    """Returns the winner. Every other sandbox is deleted, whatever happens."""
    parent = Sandbox.create(space, "compare")
    sandboxes = [parent]
    try:
        print(f"Prepared {size_after(parent, PREPARE)} bytes in {parent.id}")
        forked = parent.act("fork", {"count": len(APPROACHES)})
        children = [Sandbox(space, child["sandbox_id"]) for child in forked["results"]]
        sandboxes += children

        with ThreadPoolExecutor() as pool:
            sizes = list(pool.map(size_after, children, APPROACHES.values()))
        for name, child, size in zip(APPROACHES, children, sizes, strict=True):
            print(f"{name}: {size} bytes in {child.id}")

        winner = children[sizes.index(min(sizes))]
        sandboxes.remove(winner)
        return winner
    finally:
        for sandbox in sandboxes:
            sandbox.delete()


def main() -> None:
    winner = compare(Space())
    print(f"The winner is {winner.id}, which holds {winner.run('ls work')}")
    if confirm("Delete it too?"):
        winner.delete()
    else:
        print(f"Kept. To carry on in it:\n  berth exec {winner.id} ls work")


if __name__ == "__main__":
    run_example(main)
