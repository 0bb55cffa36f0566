"""Children start as their parent was, and are sandboxes of their own from then on."""

import os
import re
from pathlib import Path

import pytest

from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, check_witness, mark, start_witness

GATED = "echo before; until [ -e go ]; do sleep 0.1; done; cat go; exit 4"


def proportional_mib(sandbox):
    """Its VMM's memory, with each page divided among the processes that share it."""
    summary = Path(f"/proc/{sandbox.pids()[0]}/smaps_rollup").read_text()
    return int(re.search(r"^Pss: +(\d+)", summary, re.M)[1]) / 1024


@pytest.mark.lab
def test_two_approaches_are_tried_from_one_state_and_one_is_undone(server, sandbox):
    mark(sandbox, "start")
    process = sandbox.spawn(GATED, until=b"before")
    (child,) = sandbox.fork()
    check_mark(child, "start")

    mark(child, "good")
    child.snapshot("good")
    mark(child, "bad")
    child.rollback("good")

    check_mark(child, "good")
    check_mark(sandbox, "start")
    assert child.running_ids() == [process.id]


@pytest.mark.parametrize(
    ("action", "state"), [("wake", "running"), ("pause", "paused"), ("suspend", "suspended")]
)
def test_children_run_on_from_a_parent_that_stays_as_it_was(server, sandbox, action, state):
    mark(sandbox, "parent")
    start_witness(sandbox)
    sandbox.act(action)

    children = sandbox.fork(2)

    assert [each.state for each in (sandbox, *children)] == [state, "running", "running"]
    assert server.snapshot_ids() == []
    check_no_stray_files(server)
    sandbox.act("wake")
    for each in (*children, sandbox):
        check_mark(each, "parent")
        check_witness(each)


def test_children_have_the_parents_files_and_their_own_identity(sandbox):
    sandbox.output("echo all >a")
    family = [sandbox, *sandbox.fork(2)]

    for each in family:
        each.output(f"echo {each.id} >>b")

    machine_ids = set()
    for each in family:
        *seen, machine_id = each.output("cat a b; hostname; cat /etc/machine-id").split()
        assert seen == ["all", each.id, each.id.replace("_", "-")]
        machine_ids.add(machine_id)
    assert len(machine_ids) == len(family)


def test_children_inherit_environment_metadata_and_idle_policy(server):
    parent = server.create(env={"A": "kept"}, metadata={"task": 7}, idle_timeout="1h")

    (child,) = parent.fork()

    assert child.output("echo $A") == "kept"
    theirs, ours = parent.get(), child.get()
    assert (theirs["parent_id"], ours["parent_id"]) == (None, parent.id)
    for field in ("metadata", "idle_timeout", "template_digest", "resources", "runtime"):
        assert ours[field] == theirs[field]


def test_inherited_process_is_read_with_the_childs_own_token(server, sandbox):
    command = sandbox.command(GATED)
    stream = command.attach().read_until(b"before\n")
    (child,) = sandbox.fork()

    inherited = child.rejoin(command.id)

    assert inherited.id == command.id and inherited.events_path != command.events_path
    for path, token in (
        (inherited.events_path, command.token),
        (command.events_path, inherited.token),
    ):
        server.data_plane.get(path, token=token).expect_error(401, "unauthorized")
    child.output("echo child >next; mv next go")
    theirs = inherited.attach().finish()
    assert (theirs.stdout, theirs.outcome) == (b"before\nchild\n", ("exited", 4))
    sandbox.output("echo parent >next; mv next go")
    assert stream.finish().stdout == b"before\nparent\n"
    assert not stream.of_type("resync_required")


@pytest.mark.slow
def test_children_draw_different_random_numbers_from_their_first_instant(sandbox):
    # Builtins only, so that draws follow each other closely. A copy draws a few, and then ends.
    draw = """
        read name </proc/sys/kernel/hostname; echo drawing; left=20
        while [ $left -gt 0 ]; do
            read uuid </proc/sys/kernel/random/uuid; echo $uuid >>/dev/shm/draws
            read now </proc/sys/kernel/hostname; [ $now = $name ] || left=$((left - 1))
        done
    """
    drawer = sandbox.spawn(draw, until=b"drawing")
    sandbox.act("pause")

    children = sandbox.fork(10)

    draws = []
    for child in children:
        child.rejoin(drawer.id).attach().finish()
        draws.append(child.output("tail -n 40 /dev/shm/draws").split())

    # The name changes before the workload thaws, so the last 20 follow the fork. One of those may
    # have been in flight.
    after = [uuid for each in draws for uuid in each[-19:]]
    assert len(set(after)) == len(after) == 19 * len(children)
    assert len({each[-21] for each in draws}) == 1


def test_repeated_request_makes_the_same_children_once(server, sandbox):
    def post(count):
        return server.api.post(f"{sandbox.path}:fork", {"count": count}, key=sandbox.id)

    operation_id = post(2).expect(202)["operation_id"]
    children = server.children(server.succeed(operation_id))

    assert post(2).expect(202)["operation_id"] == operation_id
    post(3).expect_error(409, "idempotency_conflict")
    assert set(server.sandbox_ids()) == {sandbox.id, *(child.id for child in children)}


def test_count_is_one_by_default_and_bounded(server, sandbox):
    for status, count in ((400, 0), (400, -1), (400, 257), (400, 2**32 + 1), (422, "2")):
        reply = server.api.post(f"{sandbox.path}:fork", {"count": count})
        reply.expect_error(status, "invalid_request", field="count")

    assert len(server.children(sandbox.act("fork"))) == 1


@pytest.mark.slow
def test_each_generation_outlives_those_before_it(server, sandbox):
    lines = []
    for generation in range(3):
        lines.append(str(generation))
        sandbox.output(f"echo {generation} | tee -a file >>/dev/shm/file")
        forked = sandbox.begin("fork")
        sandbox.delete()
        (sandbox,) = server.children(server.succeed(forked))
    check_no_stray_files(server)

    sandbox.act("suspend")
    sandbox.act("wake")

    sandbox.output("sync; echo 3 >/proc/sys/vm/drop_caches", user="root")
    assert sandbox.output("cat file /dev/shm/file").split() == lines * 2


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into a jailed process")
def test_children_share_the_pages_that_their_parent_wrote(sandbox):
    written_mib, count = 96, 4
    sandbox.output(f"yes | head -c {written_mib}M >/dev/shm/large")

    children = sandbox.fork(count)

    before = sum(map(proportional_mib, children))
    assert len({child.output("cksum /dev/shm/large") for child in children}) == 1
    after = sum(map(proportional_mib, children))
    assert before < count * written_mib * 0.75
    assert after - before < 2 * written_mib
