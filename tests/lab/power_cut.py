"""Both halves of `scripts/kvm-lab --power-cut`, which runs this on each boot of the same lab."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from harness.sandbox import Sandbox
from harness.server import Server

FOLDER = Path("/var/lib/power-cut")
NOTES = FOLDER / "notes.json"
UNFLUSHED = FOLDER / "unflushed"

FILL = "head -c 4M /dev/urandom >file; head -c 4M /dev/urandom >/dev/shm/file"
DIGESTS = "md5sum file /dev/shm/file"
WAITER = "echo up; exec sleep 100000"


def start_server():
    server = Server(FOLDER)
    server.data_dir = FOLDER / "data"
    return server.start()


def before():
    # From here on, nothing reaches the disk unless someone asks for it.
    Path("/proc/sys/vm/dirty_writeback_centisecs").write_text("0")
    Path("/proc/sys/vm/dirty_ratio").write_text("90")
    Path("/proc/sys/vm/dirty_background_ratio").write_text("80")
    subprocess.run(["mount", "-o", "remount,commit=3600", "/var"], check=True)

    FOLDER.mkdir()
    server = start_server()
    sleeper, runner = server.create(), server.create()
    notes = {
        "time": time.time(),
        "sleeper": sleeper.id,
        "runner": runner.id,
        "digests": sleeper.output(f"{FILL}; {DIGESTS}"),
        "command": sleeper.spawn(WAITER, b"up").id,
    }
    runner.output("echo synced >file; sync")
    with NOTES.open("w") as file:
        json.dump(notes, file)
        file.flush()
        os.fsync(file.fileno())

    sleeper.act("suspend")
    UNFLUSHED.write_text("this must be lost")
    print("cut the power", flush=True)
    time.sleep(600)
    sys.exit("the power was not cut")


def after():
    assert not (UNFLUSHED.exists() and UNFLUSHED.read_text()), "the cut lost no unflushed write"
    notes = json.loads(NOTES.read_text())
    time.clock_settime(time.CLOCK_REALTIME, notes["time"] + 1800)
    server = start_server()
    try:
        sleeper, runner = Sandbox(server, notes["sleeper"]), Sandbox(server, notes["runner"])
        assert sleeper.state == "suspended", sleeper.get()
        sleeper.act("wake")
        assert notes["command"] in sleeper.running_ids()

        # With its cache dropped, the guest has to read the file from its disk.
        sleeper.output("echo 1 >/proc/sys/vm/drop_caches", user="root")
        assert sleeper.output(DIGESTS) == notes["digests"]
        print("the suspended sandbox woke with its process, its memory and its disk")

        runner.wait_for_state("stopped")
        runner.act("start")
        assert runner.output("cat file") == "synced"
        print("the running sandbox was stopped, and started with what it had synced")
    except BaseException:
        print(server.log)
        raise
    server.close()


if __name__ == "__main__":
    if FOLDER.exists():
        after()
    else:
        before()
