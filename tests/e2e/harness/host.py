"""Looking at this machine's processes, and ending those that a test's server recorded."""

import contextlib
import json
import os
import select
import signal
import time
from pathlib import Path

from harness.waiting import scaled


def _stat(pid):
    """The fields of /proc/PID/stat from the state on, or None if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


def is_alive(pid):
    stat = _stat(pid)
    return stat is not None and stat[0] not in "ZX"


def children(pid):
    """Zombies included."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {child for child in pids if (stat := _stat(child)) and int(stat[1]) == pid}


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def descriptors(pid):
    """Maps each descriptor's number to what it refers to."""
    found = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[int(link.name)] = os.readlink(link)
    return found


def _started_by(pid, moment):
    stat = _stat(pid)
    if stat is None:
        return False
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(stat[19]) / os.sysconf("SC_CLK_TCK")
    return time.time() - age <= moment + 1


def end_process(pid, seen_at):
    """Kills the process that had this id at the time `seen_at`, never a later holder of the id."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return
    try:
        if _started_by(pid, seen_at):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            select.select([handle], [], [], scaled(30))
    finally:
        os.close(handle)


def end_with_children(pid, seen_at):
    """Stops it first, so that it starts nothing more. A VM being launched has no record yet."""
    if not _started_by(pid, seen_at):
        return
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    for child in children(pid):
        end_with_children(child, time.time())
    end_process(pid, seen_at)


def end_recorded_vms(folder):
    """Ends every VM that has a record under `folder`, and removes its cgroups."""
    for parent, _, names in os.walk(folder):
        if "record.json" not in names:
            continue
        path = Path(parent, "record.json")
        try:
            record, written_at = json.loads(path.read_text()), path.stat().st_mtime
        except (OSError, ValueError):
            continue

        for member in record.values():
            if isinstance(member, dict) and member.get("pid", 0) > 1:
                end_process(member["pid"], written_at)
        for cgroup in record.get("cgroups", []):
            _remove_cgroup(f"{cgroup}-gateway")
            _remove_cgroup(cgroup)


def _remove_cgroup(path):
    if Path(path).name.startswith("berth-"):
        for folder, _, _ in os.walk(path, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    # The kernel refuses while another VM is in it.
    if Path(path).parent.name.startswith("berth-pool-"):
        with contextlib.suppress(OSError):
            Path(path).parent.rmdir()
