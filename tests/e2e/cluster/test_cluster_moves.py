"""Sandboxes, snapshots and templates between workers, and the ways to them through replicas."""

import os
import signal

import pytest
from e2b import Sandbox as E2bSandbox

from gateway_ends import policy
from harness import idle, templates
from harness.accounts import ADMIN, Organisation
from harness.attach import Session
from harness.client import Client
from harness.files import Files
from harness.images import Image, busybox_layer
from harness.marks import check_mark, check_mark_and_witness, mark, marks, start_witness
from harness.pools import DEFAULT_SIZE
from harness.ports import Way, expose, start_servers
from harness.sandbox import Sandbox
from harness.waiting import wait_until
from probe import Probe
from rules import credential_rule, store_secret

pytestmark = [pytest.mark.slow, pytest.mark.heavy]


@pytest.fixture(autouse=True)
def _clear(cluster):
    yield
    for worker in cluster.workers:
        worker.order("undrain")
        worker.order("uncordon")
    cluster.delete_everything()


def test_a_sandbox_suspended_on_one_worker_wakes_on_another_with_its_processes(cluster):
    first, second = cluster.workers
    sandbox = cluster.create_on(first)
    witness = start_witness(sandbox)

    for word, source, target in (("there", first, second), ("back", second, first)):
        mark(sandbox, word)
        sandbox.act("suspend")
        with cluster.only(target):
            sandbox.act("wake")
        assert (source.has(sandbox), target.has(sandbox)) == (False, True)
        check_mark_and_witness(sandbox, word)
        assert witness.id in sandbox.running_ids()
    assert sandbox.get()["recovery"] is None


def test_a_cordoned_worker_keeps_its_sandboxes_and_a_create_waits_for_an_open_one(cluster):
    first, second = cluster.workers
    kept = cluster.create_on(first)
    assert first.order("cordon", reason="new disk")["scheduling_reason"] == "new disk"
    second.order("cordon")

    waiting, create = cluster.begin_create()
    waited = cluster.api.get(f"/v1/operations/{create}", headers={"Prefer": "wait=2"})
    assert waited.expect(200)["state"] == "queued"
    assert kept.output("echo here") == "here"

    second.order("uncordon")
    cluster.succeed(create)
    assert (first.has(kept), second.has(waiting)) == (True, True)


def test_a_drain_hands_on_sandboxes_in_every_state(cluster):
    first, second = cluster.workers
    sandboxes = {action: cluster.create_on(first) for action in ("pause", "suspend", "stop")}
    for action, sandbox in sandboxes.items():
        mark(sandbox, action)
        sandbox.act(action)

    cluster.drain(first)
    assert first.folders() == []
    assert [each.state for each in sandboxes.values()] == ["suspended", "suspended", "stopped"]

    with cluster.only(second):
        for action, undo in (("pause", "resume"), ("suspend", "wake"), ("stop", "start")):
            sandboxes[action].act(undo)
    assert [marks(each) for each in sandboxes.values()] == [
        ("pause", "pause"),
        ("suspend", "suspend"),
        ("", "stop"),
    ]


def test_sigusr1_makes_a_worker_hand_its_sandboxes_on(cluster):
    first, second = cluster.workers
    sandbox = cluster.create_on(first)
    mark(sandbox, "handed")

    first.process.send_signal(signal.SIGUSR1)
    assert first.wait() == 0
    wait_until(lambda: second.has(sandbox) and sandbox.state == "running", "it runs elsewhere")
    check_mark(sandbox, "handed")
    first.start().wait_for(state="ready", scheduling_status="schedulable")


def test_a_gentle_drain_waits_for_an_attached_client(cluster):
    first, second = cluster.workers
    attached, idle_one = cluster.create_on(first), cluster.create_on(first)
    command = attached.command("echo before; until [ -e go ]; do sleep 0.2; done; echo after")
    with command.attach() as stream:
        stream.read_until(b"before")
        first.order("drain")
        wait_until(lambda: second.has(idle_one), "the other sandbox has moved")
        attached.output("touch go")
        assert stream.finish().outcome == ("exited", 0)
    first.wait_for(drain_phase="drained")
    assert attached.output("ls go") == "go"


def test_a_lost_workers_sandboxes_at_rest_lose_only_what_was_not_stored(cluster):
    first, second = cluster.workers
    names = ("suspended", "stopped", "paused", "restarted", "unsaved")
    suspended, stopped, paused, restarted, unsaved = made = [
        cluster.create_on(first) for _ in names
    ]
    for name, sandbox in zip(names, made, strict=True):
        mark(sandbox, name)
    suspended.act("suspend")
    stopped.act("stop")
    paused.snapshot()
    paused.act("pause")
    restarted.act("stop")
    restarted.act("start")
    mark(restarted, "later")
    unsaved.act("pause")

    first.kill()
    first.wait_for(state="lost", sandbox_count=0)
    restarted.wait_for_state("running")
    states = ["suspended", "stopped", "suspended", "running", "failed"]
    assert [each.state for each in made] == states
    assert [bool(each.get()["recovery"]) for each in made] == [False, False, True, True, False]

    suspended.act("wake")
    stopped.act("start")
    paused.act("resume")
    check_mark(suspended, "suspended")
    check_mark(paused, "paused")
    assert (marks(stopped), marks(restarted)) == (("", "stopped"), ("", "restarted"))

    # Once the node is forgotten, so is the disk.
    assert cluster.api.delete(f"{ADMIN}/nodes/{first.id}").status == 204
    unsaved.act("start")
    assert (second.has(unsaved), marks(unsaved)) == (True, ("", ""))
    first.start().wait_for(state="ready")
    assert first.folders() == []


def test_snapshots_serve_creates_rollbacks_forks_and_diffs_on_another_worker(cluster):
    first, second = cluster.workers
    sandbox = cluster.create_on(first)
    mark(sandbox, "early")
    snapshot = sandbox.snapshot()
    mark(sandbox, "late")
    sandbox.output("touch /tmp/new; sync")

    cluster.drain(first)
    sandbox.wait_for_state("running")
    diff = cluster.api.get(f"{sandbox.path}/diff?from={snapshot.id}").expect(200)["data"]
    assert ("/tmp/new", "added") in [(each["path"], each["change"]) for each in diff]
    (child,) = sandbox.fork()
    sandbox.rollback(snapshot.id)
    copy = cluster.create_on(second, snapshot_id=snapshot.id)

    assert all(map(second.has, (sandbox, child)))
    assert [marks(each)[0] for each in (sandbox, copy, child)] == ["early", "early", "late"]
    child.act("suspend")
    with cluster.only(first):
        child.act("wake")
    check_mark(child, "late")

    snapshot.delete()
    wait_until(
        lambda: not any((w.data_dir / "snapshots" / snapshot.id).exists() for w in cluster.workers),
        "no worker has the snapshot",
    )


def test_a_sandbox_that_has_no_worker_can_be_forked_rolled_back_and_compared(cluster):
    sandbox = cluster.create(idle_timeout="1h")
    mark(sandbox, "early")
    snapshot = sandbox.snapshot()
    mark(sandbox, "late")

    def set_adrift():
        sandbox.act("suspend")
        cluster.drain(cluster.worker_of(sandbox))
        assert cluster.worker_of(sandbox) is None

    set_adrift()
    diff = cluster.api.get(f"{sandbox.path}/diff?from={snapshot.id}").expect(200)["data"]
    assert any(each["path"].endswith("/mark") for each in diff)
    set_adrift()
    check_mark(sandbox.fork()[0], "late")
    set_adrift()
    sandbox.rollback(snapshot.id)
    check_mark(sandbox, "early")


def test_a_create_goes_to_the_worker_that_has_its_snapshot(cluster):
    first, second = cluster.workers
    snapshot = cluster.create_on(first).snapshot()
    first.wait_for(sandbox_count=1)

    # The second is the emptier.
    assert first.has(cluster.create(snapshot_id=snapshot.id))
    wait_until(lambda: first.get()["capacity"]["vms"] == 2, "its report has both")
    first.await_placers()
    assert second.has(cluster.create())


def test_a_create_goes_to_the_worker_that_has_a_vm_ready(cluster):
    first = cluster.workers[0]

    def ready_vms():
        return sum(pool["ready"] for pool in first.get()["capacity"]["warm_pools"])

    first.stop()
    first.flags.append("--warm-pool-max=1")
    try:
        first.start().wait_for(state="ready")
        cluster.create_on(first)
        for _ in range(2):
            wait_until(lambda: first.get()["capacity"]["vms"] and ready_vms(), "a VM is ready")
            first.await_placers()
            assert first.has(cluster.create(resources=DEFAULT_SIZE))
            first.await_placers()
    finally:
        first.flags.pop()
        first.restart()


def test_timers_fire_for_sandboxes_that_have_no_worker(cluster):
    first = cluster.workers[0]
    idler, mortal = cluster.create_on(first), cluster.create_on(first)
    e2b = Client(cluster.api.url, cluster.token)
    assert e2b.post(f"/sandboxes/{mortal.id}/timeout", {"timeout": 3600}).status == 204
    for sandbox in (idler, mortal):
        sandbox.act("suspend")

    retention = {"pausedRetentionSeconds": 15}
    assert e2b.request("PUT", f"/sandboxes/{mortal.id}/paused-retention", retention).status < 300
    idle.set_policy(idler, idle.policy((idle.ACCESS, "20s", "delete")))
    cluster.drain(first)
    assert [cluster.worker_of(each) for each in (idler, mortal)] == [None, None]

    wait_until(lambda: cluster.sandbox_ids() == [], "both are deleted")
    for sandbox, cause in ((idler, "idle"), (mortal, "lifetime")):
        last = cluster.api.get(f"{sandbox.path}/audit").expect(200)["data"][-1]["event"]
        assert (last["action"], last["cause"]) == ("delete", cause)


def test_each_replica_reaches_the_terminals_ports_and_files_of_each_worker(cluster):
    content = os.urandom(3 << 20)
    for worker in cluster.workers:
        made = start_servers(cluster.create_on(worker))
        expose(made, "open", visibility="public")
        for replica in cluster.replicas:
            sandbox = Sandbox(replica, made.id)
            with Session.create(sandbox, "terminal").attach() as terminal:
                terminal.input(b"echo $((6 * 7))\n")
                terminal.read_until(b"42\r\n")
            for way in (Way.by_session, Way.by_path, Way.by_host):
                assert way(sandbox).get("/a?b").json["target"] == "/a?b"
            assert Files(sandbox).put("/tmp/large", content).status < 300
            assert Files(sandbox).content("/tmp/large") == content


def test_a_terminal_resumes_after_a_drain(cluster):
    first, second = cluster.workers
    sandbox = cluster.create_on(first)
    session = Session.create(sandbox, "terminal")
    before = session.attach(last_id=0)
    before.input(b'word=kept; echo "$word:1"\n')
    before.read_until(b"kept:1")

    cluster.drain(first)
    before.finish()
    wait_until(lambda: second.has(sandbox), "it has moved")
    with session.attach(before.last_id) as after:
        after.input(b'echo "$word:2"\n')
        assert b"kept:1" not in after.read_until(b"kept:2").stdout
    assert [each.frames[0]["current_node_id"] for each in (before, after)] == [first.id, second.id]


def test_e2bs_sdk_follows_a_sandbox_between_workers_and_replicas(cluster, monkeypatch):
    for name in list(os.environ):
        if name.startswith("E2B_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)

    def use(replica):
        for name, value in replica.e2b_variables().items():
            monkeypatch.setenv(name, value)

    use(cluster.replicas[0])
    with cluster.only(cluster.workers[0]):
        box = E2bSandbox.create("seed")
    box.files.write("/tmp/note", "kept")
    assert box.commands.run("cat /tmp/note").stdout == "kept"
    sleeper = box.commands.run("sleep 999", background=True)
    sleeper.disconnect()
    box.pause()

    use(cluster.replicas[1])
    with cluster.only(cluster.workers[1]):
        box = E2bSandbox.connect(box.sandbox_id)
    assert len(cluster.workers[1].folders()) == 1
    assert box.files.read("/tmp/note") == "kept"
    assert sleeper.pid in [each.pid for each in box.commands.list()]

    target = "/" + box.download_url("/tmp/note").split("/", 3)[3]
    for replica in cluster.replicas:
        assert Client(replica.data_url).get(target).body == b"kept"
    assert box.kill()
    assert cluster.sandbox_ids() == []


def test_a_credentials_new_value_and_a_new_ceiling_reach_the_gateways(cluster):
    tenant = Organisation(cluster)
    secret = store_secret(tenant.server, "api", "first-value")
    rules = [credential_rule(secret, "a.test", "/v1/")]
    guests = []
    for worker in cluster.workers:
        with cluster.only(worker):
            network = policy("a.test", "b.test", network_credential_rules=rules)
            guests.append(Probe(tenant.server.create(network_policy=network)).start())

    def sent_by(guest):
        assert guest("fetch", "a.test", "/v1/x").startswith("200")
        return cluster.world.requests("a.test")[-1].headers["x-api-key"]

    assert list(map(sent_by, guests)) == ["first-value"] * 2
    change = {"value": "second-value"}
    tenant.api.request("PUT", f"/v1/credential-references/{secret}", change).expect(200)
    wait_until(lambda: list(map(sent_by, guests)) == ["second-value"] * 2, "both have it", 10)

    def reach_b():
        return [guest("fetch", "b.test").startswith("200") for guest in guests]

    assert reach_b() == [True, True]
    ceiling = {"egress_ceiling": {"allow": [{"domain": "a.test"}]}}
    cluster.api.request("PUT", f"{tenant.path}/limits", ceiling).expect(200)
    wait_until(lambda: reach_b() == [False, False], "both have the ceiling", 10)
    assert list(map(sent_by, guests)) == ["second-value"] * 2
    tenant.server.delete_everything()


@pytest.mark.timeout(600)
def test_a_template_serves_the_other_worker_which_builds_once_the_steward_is_lost(cluster):
    steward = cluster.steward()
    other = cluster.other_than(steward)
    origin = templates.origin_of(cluster, Image([busybox_layer()]))
    templates.build(cluster, "tiny", templates.recipe(origin, templates.run("echo one >/first")))
    assert cluster.create_on(other, template="tiny").output("cat /first") == "one"

    build = templates.start(cluster, "more", templates.recipe("tiny", templates.run("echo 2 >/b")))
    steward.kill()
    other.wait_for(steward=True)
    build.succeed()

    steward.start().wait_for(state="ready", steward=False)
    assert cluster.create_on(steward, template="more").output("cat /first /b") == "one\n2"

    other.order("drain")
    steward.wait_for(steward=True)
    assert build.get()["state"] == "succeeded"
    assert build.lines
