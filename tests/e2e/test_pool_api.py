"""The pools and policies that an operator sets, through the admin API and `berth pool`."""

import contextlib
import json

import pytest

from harness import templates
from harness.program import Terminal
from harness.root_disk import make_unbooted_template
from harness.server import Server
from harness.templates import ADMIN, recipe
from harness.waiting import wait_until

POOLS, POLICIES = f"{ADMIN}/warm-pools", f"{ADMIN}/warm-pool-policies"
SUBJECT = {"template_name": "web", "vcpu": 1, "memory_mib": 512}
POOL = SUBJECT | {"target_ready_slots": 1, "refill_per_tick": 5, "max_warming_slots": 1}
POLICY = SUBJECT | {"min_ready_slots": 2, "max_ready_slots": 4, "retain_releases": 2}
USAGE, NO_SUCH_THING, WRONG_STATE = 2, 3, 4

# Only the node says this, so it shows that an order has arrived.
NO_MEMORY = "the host has no memory to spare"


def put_pool(server, **fields):
    return server.api.request("PUT", POOLS, POOL | fields).expect(200)


def put_policy(server, **fields):
    return server.api.request("PUT", POLICIES, POLICY | fields).expect(200)


def listed(server, path=POOLS, limit=1000):
    return [item for page in server.api.pages(path, limit) for item in page]


def disable(server, rule):
    path = POLICIES if "retain_releases" in rule else POOLS
    assert server.api.delete(f"{path}/{rule['id']}").status == 204


def build(server, version):
    return templates.build(server, "web", recipe("seed", {"env": {"vars": {"V": version}}}))


def releases(server):
    reply = server.api.get(f"{ADMIN}/template-releases?template_name=web")
    return {each["content_hash"]: each for each in reply.expect(200)["data"]}


def await_orders(server, targets):
    """Waits until the node tries to fill the pools of just these releases, to these targets."""

    def tried():
        pools = [each for each in listed(server) if each["obstacle"] == NO_MEMORY]
        return {each["resolved_content_hash"]: each["target_ready_slots"] for each in pools}

    wait_until(lambda: tried() == targets, f"the node's orders are {targets}")


def await_ready(server, pool):
    def ready():
        (current,) = [each for each in listed(server) if each["id"] == pool["id"]]
        return current["ready_slots"] == current["target_ready_slots"] and current

    return wait_until(ready, f"{pool['id']} is full")


@pytest.fixture(scope="module")
def _cramped(watchdog, _shared_server):
    flags = ("--ephemeral", "--memory-limit", "128", "--untagged-releases", "1")
    with contextlib.closing(Server(watchdog.folder, *flags)) as own:
        yield own.copy_base(_shared_server).start()


@pytest.fixture
def cramped(_cramped, show_log):
    """A server with the template "web", and too little memory to make a VM for any pool."""
    show_log(_cramped)
    make_unbooted_template(_cramped, "web")
    yield _cramped
    for rule in listed(_cramped) + listed(_cramped, POLICIES):
        if rule["id"] and rule["enabled"]:
            disable(_cramped, rule)
    templates.delete(_cramped, "web")


def test_what_is_malformed_or_missing_is_refused_and_not_stored(cramped):
    for path, body, status, field in [
        (POOLS, SUBJECT, 422, "refill_per_tick"),
        (POOLS, POOL | {"target_ready_slots": 1025}, 400, "target_ready_slots"),
        (POOLS, POOL | {"content_hash": "latest"}, 400, "content_hash"),
        (POLICIES, POLICY | {"min_ready_slots": 5}, 400, "max_ready_slots"),
        (POLICIES, POLICY | {"memory_mib": 64}, 400, "memory_mib"),
    ]:
        cramped.api.request("PUT", path, body).expect_error(status, "invalid_request", field=field)
    for path, body in [
        (POOLS, POOL | {"template_name": "absent"}),
        (POOLS, POOL | {"content_hash": "sha256:" + "0" * 64}),
        (POLICIES, POLICY | {"template_name": "absent"}),
    ]:
        cramped.api.request("PUT", path, body).expect_error(404, "not_found")

    unknown = "pool_01900000-0000-7000-8000-000000000000"
    cramped.api.delete(f"{POOLS}/{unknown}").expect_error(404, "not_found")
    cramped.api.delete(f"{POLICIES}/{unknown}").expect_error(400, "invalid_request")
    assert listed(cramped) == listed(cramped, POLICIES) == []


def test_a_pool_is_replaced_disabled_and_enabled_under_one_id(cramped):
    release = build(cramped, "1")
    pool = put_pool(cramped)
    assert pool.items() >= (POOL | {"content_hash": None, "disk_mib": 10240}).items()
    assert put_pool(cramped, target_ready_slots=3, disk_mib=10240)["id"] == pool["id"]
    await_orders(cramped, {release: 3})

    for _ in range(2):
        disable(cramped, pool)
    (kept,) = listed(cramped)
    assert (kept["id"], kept["enabled"], kept["obstacle"]) == (pool["id"], False, None)
    assert releases(cramped)[release]["warm_pools"] == []

    assert put_pool(cramped)["id"] == pool["id"]
    await_orders(cramped, {release: 1})


def test_a_pool_follows_builds_and_the_latest_tag(cramped):
    pool = put_pool(cramped)
    assert pool["obstacle"] == 'the template has no release tagged "latest"'
    first = build(cramped, "1")
    await_orders(cramped, {first: 1})
    second = build(cramped, "2")
    await_orders(cramped, {second: 1})

    path = f"{ADMIN}/template-releases/web@{first}/tag"
    tagged = cramped.api.request("PUT", path, {"tag": "latest"}).expect(200)
    assert [each["id"] for each in tagged["warm_pools"]] == [pool["id"]]
    assert releases(cramped)[second]["warm_pools"] == []
    await_orders(cramped, {first: 1})

    assert cramped.api.delete(f"{ADMIN}/templates/web/tags/latest").status == 204
    assert listed(cramped) == [pool]


def test_a_policy_covers_and_keeps_the_newest_releases(cramped):
    policy = put_policy(cramped, retain_releases=3)
    assert (policy["refill_per_tick"], policy["max_warming_slots"]) == (5, 10)
    _, second, third, fourth = (build(cramped, version) for version in "1234")
    await_orders(cramped, {second: 2, third: 2, fourth: 2})
    assert {each["policy_id"] for each in listed(cramped)} == {policy["id"]}

    pool = put_pool(cramped, target_ready_slots=7)
    await_orders(cramped, {second: 2, third: 2, fourth: 7})
    assert [each["id"] for each in releases(cramped)[fourth]["warm_pools"]] == [pool["id"]]
    assert listed(cramped, limit=1) == listed(cramped)

    disable(cramped, policy)
    await_orders(cramped, {fourth: 7})
    assert [each["enabled"] for each in listed(cramped, POLICIES)] == [False]


def test_what_a_pool_uses_is_neither_deleted_nor_collected(cramped):
    first = build(cramped, "1")
    pool = put_pool(cramped, content_hash=first[:19])
    assert pool["content_hash"] == first
    _, third, fourth = (build(cramped, version) for version in "234")
    assert releases(cramped).keys() == {first, third, fourth}
    await_orders(cramped, {first: 1})

    template, release = f"{ADMIN}/templates/web", f"{ADMIN}/template-releases/web@{first}"
    for path in (template, release):
        refusal = cramped.api.delete(path).expect_error(409, "conflict", reason="warm_pool_in_use")
        assert pool["id"] in refusal.error["message"]

    policy = put_policy(cramped)
    disable(cramped, pool)
    assert cramped.api.delete(release).status == 204
    cramped.api.delete(template).expect_error(409, "conflict", reason="warm_pool_in_use")
    disable(cramped, policy)
    assert cramped.api.delete(template).status == 204
    assert listed(cramped) == listed(cramped, POLICIES) == []


def test_pools_and_policies_outlast_a_crash(cramped):
    first, second = build(cramped, "1"), build(cramped, "2")
    put_pool(cramped, content_hash=first)
    policy = put_policy(cramped, retain_releases=1)
    disable(cramped, put_pool(cramped, vcpu=2))
    await_orders(cramped, {first: 1, second: 2})
    before = listed(cramped)

    cramped.kill()
    cramped.start()
    await_orders(cramped, {first: 1, second: 2})
    assert (listed(cramped), listed(cramped, POLICIES)) == (before, [policy])


def test_the_verbs_set_list_and_disable(cramped, launch):
    cli = Terminal(launch, cramped.client_environment())
    first, second = build(cramped, "1"), build(cramped, "2")
    pool = cli("pool", "set", "web", "3", "--memory", "256", "--refill", "2")
    pinned = cli("pool", "set", f"web@{first[:19]}", "0", "--vcpu", "2")
    policy = cli("pool", "set", "web", "0-6", "--releases", "2")
    await_orders(cramped, {second: 3})

    rows = {(r["ID"], r["RELEASE"], r["SIZE"], r["BOUNDS"]) for r in cli.table("pool", "ls")}
    assert rows == {
        (pool, f"{second[7:19]} (latest)", "1/256/10240", "3-3"),
        (policy, first[7:19], "1/512/10240", "0-6"),
        (policy, second[7:19], "1/512/10240", "0-6"),
        (pinned, first[7:19], "2/512/10240", "0-0"),
    }
    assert cli.json("pool", "ls") == listed(cramped)
    assert listed(cramped)[0]["refill_per_tick"] == 2
    assert cli("pool", "ls", "-q").split() == [pool, policy, pinned]

    for words, advice in [
        (["web", "6-2"], "a range such as"),
        (["web", "2-"], "a range such as"),
        (["web:v1", "1"], "NAME@sha256:DIGEST"),
        ([f"web@{first}", "1-2"], "only its name"),
        (["web", "1", "--releases", "2"], "needs a range"),
        (["web", "2000"], "0 to 1024"),
    ]:
        assert advice in cli.fails(USAGE, "pool", "set", *words)
    assert "berth pool rm" in cli.fails(WRONG_STATE, "template", "rm", "web")

    cli("pool", "rm", pool[:-4])
    assert cli("pool", "ls", "-q").split() == [policy, pinned]
    cli("pool", "rm", "web")
    assert cli.table("pool", "ls") == []
    assert "berth pool ls" in cli.fails(NO_SUCH_THING, "pool", "rm", "web")


def test_a_create_takes_a_vm_that_was_ordered(fresh_server):
    server = fresh_server
    assert listed(server) == []
    pool = await_ready(server, put_pool(server, template_name="seed"))
    (record,) = server.data_dir.glob("pool/*/vm/record.json")
    waiting = json.loads(record.read_text())["vmm"]["pid"]

    sandbox = server.create()
    assert sandbox.pids()[0] == waiting
    assert sandbox.get()["template_digest"] == pool["resolved_content_hash"]
    pool = await_ready(server, pool)
    assert (pool["hits"], pool["misses"], pool["claimed_slots"]) == (1, 0, 0)

    disable(server, pool)
    wait_until(lambda: not any((server.data_dir / "pool").iterdir()), "the pool's VM is gone")
    assert sandbox.output("echo mine") == "mine"


def test_a_pool_by_demand_alone_is_listed(server):
    pool = next(each for each in listed(server) if each["template_name"] == "seed")
    assert (pool["source"], pool["id"], pool["enabled"]) == ("demand", None, True)
    seed = server.api.get(f"{ADMIN}/template-releases?template_name=seed").expect(200)["data"][0]
    assert pool["resolved_content_hash"] == seed["content_hash"]
    assert {each["source"] for each in seed["warm_pools"]} == {"demand"}


@pytest.mark.heavy
def test_a_new_release_replaces_the_vms_of_the_last(fresh_server):
    server = fresh_server
    build(server, "old")
    pool = await_ready(server, put_pool(server))
    (old,) = (server.data_dir / "pool").iterdir()

    release = build(server, "new")
    wait_until(lambda: not old.exists(), "the old release's VM is gone")
    assert await_ready(server, pool)["resolved_content_hash"] == release
    assert server.create(template="web").output("echo $V") == "new"
    assert await_ready(server, pool)["hits"] == 1
