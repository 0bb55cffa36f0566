"""Compares what a server at rest keeps on the host with what its API says that it has."""

import contextlib
import os

from harness.sandbox import Sandbox
from harness.waiting import wait_until

_EXTRA_FILES = {"running": {"vm"}, "paused": {"vm"}, "suspended": {"saved"}}

# The first says which operation made a clone. The second holds the pages that clones share.
_OPTIONAL_FILES = {"origin", "shared"}


def _names(folder):
    try:
        return set(os.listdir(folder))
    except FileNotFoundError:
        return set()


def stray_files(server):
    """The files that are there for no reason, and those that are missing. Checkpoints count."""
    expected = {
        "sandboxes": set(server.sandbox_ids()),
        "snapshots": set(server.snapshot_ids()),
        "drafts": set(),
    }
    for each in expected["sandboxes"]:
        extra = _EXTRA_FILES.get(Sandbox(server, each).state, set())
        expected[f"sandboxes/{each}"] = {"machine.json", "disk", *extra}
    for each in expected["snapshots"]:
        expected[f"snapshots/{each}"] = {"machine.json", "disk", "saved"}

    return {
        f"{folder}/{name}"
        for folder, names in expected.items()
        for name in (names ^ _names(server.data_dir / folder)) - _OPTIONAL_FILES
    }


def check_none(find, what):
    """Gives what `find` returns a while to become empty: some clearing up follows the reply."""
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not find(), what, 30)
    assert not find(), what


def check_no_stray_files(server):
    check_none(lambda: stray_files(server), "the files match the API")
