"""Tells where and when guests really run, without asking Berth.

A beacon in the guest keeps sending the number that it was last given, and is given a new one. A
guest that goes back to a snapshot sends an older number, which voids all that were given after it.
If a void number ever comes, the guest that was left behind still runs: the sandbox runs twice.
"""

import itertools
import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from egress_rig import ORIGIN
from harness.waiting import wait_until

PORT = 7100
POLICY = {"egress": {"default_action": "deny", "allow": [{"ip": ORIGIN, "port": PORT}]}}

# It forks nothing, which is slow under emulation. A second one ends at once.
BEACON = f"""
trap '' PIPE
mkdir /dev/shm/beacon || exec echo started
echo started
exec >/dev/null 2>&1
number=0
while :; do
    exec 3<>/dev/tcp/{ORIGIN}/{PORT} &&
        while echo "$0 $number $EPOCHSECONDS" >&3 && read -r -t 3 given <&3; do
            number=$given
            read -t 0.25 <&3
        done
    sleep 0.2
done
"""


@dataclass
class Report:
    at: float
    source: str
    guest_clock: int


class Observer:
    def __init__(self, world):
        self.doubles = []
        self._reports = defaultdict(list)
        self._valid = defaultdict(lambda: [0])
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        world.listen(ORIGIN, PORT, self._serve)

    def _serve(self, end):
        source = end.getpeername()[0]
        with end.makefile() as lines:
            for name, number, clock in map(str.split, lines):
                report = Report(time.time(), source, int(clock))
                end.sendall(b"%d\n" % self._answer(name, int(number), report))

    def _answer(self, name, number, report):
        with self._lock:
            self._reports[name].append(report)
            valid = self._valid[name]
            if number not in valid:
                self.doubles.append((name, report))
                return number
            valid[valid.index(number) + 1 :] = [next(self._numbers)]
            return valid[-1]

    def check(self):
        assert not self.doubles, f"a sandbox ran twice: {self.doubles[:3]}"

    def watch(self, sandbox):
        """The sandbox must have POLICY, and must not be forked."""
        sandbox.spawn(["bash", "-c", BEACON, sandbox.id], until=b"started")
        self.await_report(sandbox)
        return sandbox

    def reports(self, sandbox, since=0, worker=None):
        return [
            each
            for each in self._reports[sandbox.id]
            if each.at > since and (not worker or each.source == worker.machine.outer_address)
        ]

    def await_report(self, sandbox, worker=None):
        """Returns a new one, from that worker if one is given."""
        now = time.time()
        what = f"{sandbox.id} reports from {worker or 'anywhere'}"
        return wait_until(lambda: self.reports(sandbox, now, worker), what)[-1]

    def await_silence(self, sandbox, seconds=1):
        def is_silent():
            return not self.reports(sandbox, time.time() - seconds)

        wait_until(is_silent, f"{sandbox.id} is silent")
