"""A server's stock of prepared jails, as its records show it."""

import contextlib
import json
from pathlib import Path

from harness.waiting import wait_until


def pids_of(record):
    return {record[name]["pid"] for name in ("vmm", "keeper", "gateway")} - {0}


def _is_whole(record):
    """Its last process has been executed."""
    last = record["gateway"]["pid"]
    return last and Path(f"/proc/{last}/comm").read_text() == "berth-gateway\n"


def prepared_jails(server, count):
    """Waits until there are that many, and returns their records."""

    def whole():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            paths = (server.data_dir / "jails").glob("*/record.json")
            records = [json.loads(path.read_text()) for path in paths]
            return len(records) == count and all(map(_is_whole, records)) and records

    return wait_until(whole, f"{count} jails are prepared")
