"""PATCH, and the switch for periodic snapshots."""

from datetime import datetime, timedelta

import pytest

from harness.idle import ACCESS, COMMAND, GUEST, policy, set_policy


def update(sandbox, **fields):
    """Returns the operation, however it ended."""
    accepted = sandbox.server.api.request("PATCH", sandbox.path, fields).expect(202)
    return sandbox.server.outcome(accepted["operation_id"])


def test_metadata_is_replaced_whole_and_the_rest_stays(server):
    sandbox = server.create(metadata={"a": 1, "b": 2}, idle_timeout="1h")
    sandbox.act("pause")

    operation = update(sandbox, metadata={"b": "caf\xe9"}, auto_lifecycle=None, novel=1)

    assert (operation["kind"], operation["state"]) == ("update_sandbox", "succeeded")
    assert (operation["result"]["action"], operation["result"]["state"]) == (None, "paused")
    expected = {"metadata": {"b": "caf\xe9"}, "idle_timeout": "3600s", "state": "paused"}
    assert expected.items() <= sandbox.get().items()
    update(sandbox, metadata={})
    assert sandbox.get()["metadata"] == {}


def test_idle_policy_can_be_set_switched_off_and_inherited(server):
    sandbox = server.create(metadata={"a": 1})
    default = sandbox.get()["auto_lifecycle"]
    stages = (COMMAND, "3600s", "pause"), (GUEST, "1800s", "suspend"), (ACCESS, "7200s", "delete")
    staged = policy(*stages, wake=["access", "command"], extension="600s")

    set_policy(sandbox, staged)
    shown = sandbox.get()
    assert (shown["auto_lifecycle"], shown["metadata"]) == (staged, {"a": 1})
    assert (shown["idle_timeout"], shown["idle_action"]) == (None, None)

    set_policy(sandbox, {})
    assert (sandbox.get()["auto_lifecycle"], sandbox.get()["expires_at"]) == (policy(), None)

    update(sandbox, auto_lifecycle={"mode": "inherit_template_default"})
    assert sandbox.get()["auto_lifecycle"] == default


@pytest.mark.slow
@pytest.mark.heavy
def test_only_a_stopped_sandbox_is_resized_and_it_keeps_its_disk(api, sandbox):
    change = {"resources": {"vcpu": 2, "memory_mib": 256}, "metadata": {"small": True}}
    sandbox.output("echo kept >file")

    refused = update(sandbox, **change)
    assert refused["terminal_error_code"] == "failed_precondition"
    assert refused["terminal_error"]["reason"] == "resize_needs_stop"
    shown = sandbox.get()
    assert (shown["state"], shown["metadata"], shown["resources"]["vcpu"]) == ("running", {}, None)

    sandbox.act("stop")
    assert update(sandbox, **change)["state"] == "succeeded"
    sandbox.act("start")

    assert sandbox.get()["resources"] == {"vcpu": 2, "memory_mib": 256, "disk_mib": None}
    assert sandbox.output("nproc; cat file").split() == ["2", "kept"]
    stats = api.get(f"{sandbox.path}/stats").expect(200)
    assert stats["cpu_max"] == "200000 100000" and stats["memory_max"] <= 256 << 20


def test_periodic_snapshots_are_shown_while_they_are_enabled(sandbox):
    enabled = sandbox.act("enable_snapshots")
    schedule = sandbox.get()["periodic_snapshots"]

    assert enabled["kind"] == "enable_sandbox_snapshots"
    assert (schedule["interval"], schedule["retain"]) == ("900s", 8)
    since = datetime.fromisoformat(schedule["next_at"]) - timedelta(minutes=15)
    assert datetime.fromisoformat(enabled["created_at"]) <= since
    assert since <= datetime.now(since.tzinfo)

    sandbox.act("enable_snapshots", interval="1.5h", retain=2)
    schedule = sandbox.get()["periodic_snapshots"]
    assert (schedule["interval"], schedule["retain"]) == ("5400s", 2)

    assert sandbox.act("disable_snapshots")["kind"] == "disable_sandbox_snapshots"
    assert sandbox.get()["periodic_snapshots"] is None
