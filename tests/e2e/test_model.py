"""Several clients make random calls, and a model says how each must end and what each guest holds.

The model alone draws from the seed, so a seed always gives the same calls. Calls that concern the
same sandbox or snapshot are sent in the model's order, but a client need not wait for an earlier
one to end. So operations queue up, run side by side, and race with deletions.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from harness.leftovers import check_no_stray_files
from harness.marks import mark, marks
from harness.sandbox import Snapshot

CALLS = int(os.environ.get("BERTH_MODEL_CALLS") or 30)
CLIENTS = 4
SANDBOXES_MAX = 5
SNAPSHOTS_MAX = 4

WITH_MEMORY = {"running", "paused", "suspended"}

# For each action, the states that it leaves and the one that it leads to.
ACTIONS = {
    "pause": ({"running"}, "paused"),
    "resume": ({"paused"}, "running"),
    "suspend": ({"running", "paused"}, "suspended"),
    "restore": ({"suspended"}, "running"),
    "wake": ({"paused", "suspended"}, "running"),
    "stop": ({"running"}, "stopped"),
    "kill": ({"running", "paused"}, "stopped"),
    "start": ({"stopped"}, "running"),
}


@dataclass(eq=False)
class Thing:
    """A sandbox or a snapshot, as the model has it after the calls planned so far."""

    name: str
    holds: tuple = ("", "")  # the words in memory and on the disk
    state: str = "running"
    targets: list = field(default_factory=list)  # the snapshots that it may roll back to
    checkpoint: tuple | None = None

    real: object = None  # set by the call that makes it
    calls: list = field(default_factory=list)


class Call:
    """`send` returns an operation's id, if it began one; `then` is given the finished operation."""

    def __init__(self, text, things, send, *, makes=(), then=None, error=None, in_guest=False):
        self.text, self.send, self.then, self.error = text, send, then, error
        self.sent, self.ended = threading.Event(), threading.Event()

        # A thing's id is known, and its guest is at rest, only when the earlier call has ended.
        self.waits = []
        for thing in things:
            latest = thing.calls[-1]
            self.waits += [thing.calls[0].ended, latest.ended if in_guest else latest.sent]
        for thing in (*things, *makes):
            thing.calls.append(self)

    def run(self, server, failed):
        try:
            for event in self.waits:
                event.wait()
            if failed.is_set():
                return
            operation_id = self.send()
            self.sent.set()
            if self.error:
                server.fail(operation_id, self.error)
            elif operation_id:
                operation = server.succeed(operation_id)
                if self.then:
                    self.then(operation)
        except BaseException as failure:
            failed.set()
            failure.add_note(f"in the call: {self.text}")
            raise
        finally:
            self.sent.set()
            self.ended.set()


class Model:
    """Each kind of call is a method, which returns None if it makes no sense just now."""

    def __init__(self, server, chance):
        self.server, self.chance = server, chance
        self.sandboxes, self.snapshots = [], []
        self.names = 0

    def name(self, kind):
        self.names += 1
        return f"{kind}{self.names}"

    def add_sandbox(self, **fields):
        self.sandboxes.append(Thing(self.name("sandbox"), **fields))
        return self.sandboxes[-1]

    def plan(self):
        weights = {
            self.act: 8,
            self.write: 6,
            self.read: 4,
            self.snapshot: 3,
            self.rollback: 4,
            self.checkpoint: 1,
            self.fork: 2,
            self.create: 2,
            self.delete: 2,
            self.delete_snapshot: 1,
        }
        while self.sandboxes:
            (kind,) = self.chance.choices(list(weights), list(weights.values()))
            if call := kind(self.chance.choice(self.sandboxes)):
                return call
        return self.create(None)

    def act(self, box):
        # Mostly one that applies. Those that lose the memory are rare, since a boot is slow.
        weights = [
            (4 if box.state in origins else 1) / (8 if action in ("stop", "kill", "start") else 1)
            for action, (origins, _) in ACTIONS.items()
        ]
        (action,) = self.chance.choices(list(ACTIONS), weights)
        origins, goal = ACTIONS[action]
        text = f"{action} {box.name}, which is {box.state}"
        if box.state in origins:
            box.state = goal
        if box.state == "stopped":
            box.holds = ("", box.holds[1])
        error = None if box.state == goal else "conflict"
        return Call(text, [box], lambda: box.real.begin(action), error=error)

    def write(self, box):
        if box.state != "running":
            return None
        before, word = box.holds, self.name("word")
        box.holds = (word, word)

        def send():
            assert marks(box.real) == before
            mark(box.real, word)

        return Call(f"write {word} in {box.name}", [box], send, in_guest=True)

    def read(self, box):
        state, holds = box.state, box.holds

        def send():
            assert box.real.state == state
            assert state != "running" or marks(box.real) == holds

        return Call(f"read {box.name}: {state}, {holds}", [box], send, in_guest=True)

    def snapshot(self, box):
        if box.state not in WITH_MEMORY or len(self.snapshots) == SNAPSHOTS_MAX:
            return None
        taken = Thing(self.name("snapshot"), box.holds)
        self.snapshots.append(taken)
        box.targets.append(taken)

        def then(operation):
            taken.real = Snapshot(self.server, operation["result"]["snapshot_id"])

        text = f"take {taken.name} of {box.name}"
        return Call(text, [box], lambda: box.real.begin("snapshot"), makes=[taken], then=then)

    def checkpoint(self, box):
        if box.state != "running":
            return None
        box.checkpoint = box.holds
        return Call(f"checkpoint {box.name}", [box], lambda: box.real.begin("checkpoint"))

    def rollback(self, box):
        targets = [each for each in box.targets if each in self.snapshots]
        if box.checkpoint:
            targets.append(None)
        if not targets:
            return None
        target = self.chance.choice(targets)
        box.state, box.holds = "running", target.holds if target else box.checkpoint

        def send():
            name = target.real.id if target else "checkpoint"
            return box.real.begin("rollback", snapshot_name=name)

        text = f"roll {box.name} back to {target.name if target else 'its checkpoint'}"
        return Call(text, [box, target] if target else [box], send)

    def fork(self, box):
        count = self.chance.randint(1, 2)
        if len(self.sandboxes) + count > SANDBOXES_MAX:
            return None

        def send():
            return box.real.begin("fork", count=count)

        if box.state not in WITH_MEMORY:
            return Call(f"fork {box.name}, which is {box.state}", [box], send, error="conflict")
        children = [self.add_sandbox(holds=box.holds) for _ in range(count)]

        def then(operation):
            for child, real in zip(children, self.server.children(operation), strict=True):
                child.real = real

        text = f"fork {box.name} into {[child.name for child in children]}"
        return Call(text, [box], send, makes=children, then=then)

    def create(self, _):
        if len(self.sandboxes) == SANDBOXES_MAX:
            return None
        origin = self.chance.choice([None, *self.snapshots])
        box = self.add_sandbox(**({"holds": origin.holds, "targets": [origin]} if origin else {}))

        def send():
            fields = {"snapshot_id": origin.real.id} if origin else {}
            box.real, operation_id = self.server.begin_create(**fields)
            return operation_id

        text = f"create {box.name} from {origin.name if origin else 'the template'}"
        return Call(text, [origin] if origin else [], send, makes=[box])

    def delete(self, box):
        self.sandboxes.remove(box)

        def send():
            return self.server.api.delete(box.real.path).expect(202)["operation_id"]

        return Call(f"delete {box.name}", [box], send)

    def delete_snapshot(self, _):
        if not self.snapshots:
            return None
        doomed = self.snapshots.pop(self.chance.randrange(len(self.snapshots)))

        def send():
            doomed.real.delete()

        return Call(f"delete {doomed.name}", [doomed], send)


@pytest.mark.slow
@pytest.mark.timeout(300 + 2 * CALLS)
def test_random_calls_from_several_clients_agree_with_a_model(server, chance):
    model = Model(server, chance)
    calls = [model.plan() for _ in range(CALLS)]
    print(*(call.text for call in calls), sep="\n")
    failed = threading.Event()

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(lambda call: call.run(server, failed), calls))

    assert set(server.sandbox_ids()) == {box.real.id for box in model.sandboxes}
    assert set(server.snapshot_ids()) == {each.real.id for each in model.snapshots}
    for box in model.sandboxes:
        assert box.real.state == box.state
        box.real.act("start" if box.state == "stopped" else "wake")
        assert marks(box.real) == box.holds, box.name
    for each in model.snapshots:
        assert marks(server.create(snapshot_id=each.real.id)) == each.holds, each.name
    server.delete_everything()
    check_no_stray_files(server)
