"""Creating, reading and deleting sandboxes, and the operations that carry it out."""

import re
from datetime import datetime
from pathlib import Path

import pytest

from harness.ids import UUID7
from harness.sandbox import Sandbox

CREATE = {"template": "seed:latest"}
WAIT = {"Prefer": "wait=60"}


def ready_condition(sandbox):
    (ready,) = (c for c in sandbox.get()["conditions"] if c["condition_type"] == "ready")
    return ready["status"], ready["reason"]


def test_create_is_an_operation_that_leaves_the_sandbox_running(server):
    sandbox, operation_id = server.begin_create()
    assert re.fullmatch(f"sbx_{UUID7}", sandbox.id)
    assert re.fullmatch(f"op_{UUID7}", operation_id)

    operation = server.succeed(operation_id)

    expected = {
        "id": operation_id,
        "kind": "create_sandbox",
        "cause": "request",
        "target_type": "sandbox",
        "target_id": sandbox.id,
        "terminal_error_code": None,
        "terminal_error": None,
    }
    result = {"type": "sandbox", "sandbox_id": sandbox.id, "state": "running", "action": None}
    assert expected.items() <= operation.items()
    assert result.items() <= operation["result"].items()
    assert "progress_message" in operation
    moments = ("created_at", "started_at", "completed_at", "updated_at")
    times = [datetime.fromisoformat(operation[moment]) for moment in moments]
    assert times == sorted(times)
    assert sandbox.state == "running"


def test_sandbox_shows_what_was_asked_for_but_never_its_environment(server):
    metadata = {"text": "caf\xe9 \U0001f6a2", "number": -(2**63), "flag": True}
    sandbox = server.create(
        name='a "name"\n', metadata=metadata, env={"SECRET": "hush-hush"}, resources={"vcpu": 1}
    )

    shown = sandbox.get()

    expected = {
        "id": sandbox.id,
        "name": 'a "name"\n',
        "template": "seed:latest",
        "metadata": metadata,
        "resources": {"vcpu": 1, "memory_mib": None, "disk_mib": None},
        "failure_code": None,
        "parent_id": None,
        "snapshot_id": None,
        "lifetime": None,
        "periodic_snapshots": None,
    }
    assert expected.items() <= shown.items()
    assert "volume_mounts" not in shown
    assert server.api.get("/v1/sandboxes").json["data"] == [shown]
    assert "hush-hush" not in str(shown) + server.log


def test_ready_condition_follows_the_state(sandbox):
    assert ready_condition(sandbox) == ("true", "running")
    sandbox.act("pause")
    assert ready_condition(sandbox) == ("false", "paused")


@pytest.mark.parametrize("runtime", ["fc", "firecracker"])
def test_asking_for_firecracker_gets_the_hosts_runtime_by_its_true_name(server, runtime):
    sandbox = server.create(runtime=runtime)

    shown = sandbox.get()
    program = Path(f"/proc/{sandbox.pids()[0]}/cmdline").read_text().partition("\0")[0]
    assert shown["runtime"] in ("firecracker", "qemu")
    assert shown["runtime"] in program
    assert shown["accelerator"] in ("kvm", "emulated")


def test_template_is_found_by_name_tag_or_digest(server, sandbox):
    digest = sandbox.get()["template_digest"]
    digits = digest.removeprefix("sha256:")

    for template in ("seed", f"seed@sha256:{digits}", f"seed@sha256:{digits[:12]}"):
        assert server.create(template=template).get()["template_digest"] == digest


def test_unknown_and_null_fields_are_ignored(server):
    nulls = dict.fromkeys(["name", "env", "metadata", "runtime", "idle_timeout", "network_policy"])
    sandbox = server.create(novel={"a": [1]}, resources={"vcpu": None, "gpus": 1}, **nulls)

    assert sandbox.output("echo ok", novel=1, cwd=None, user=None, timeout=None, pty=None) == "ok"


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("absent", "template_has_no_release"),
        ("seed:absent", "template_release_not_found"),
        ("seed@sha256:000000000000", "template_release_not_found"),
    ],
)
def test_unusable_template_fails_the_operation_and_leaves_no_sandbox(server, template, reason):
    sandbox, operation_id = server.begin_create(template=template)

    operation = server.outcome(operation_id)

    assert (operation["state"], operation["result"]) == ("failed", None)
    assert operation["terminal_error_code"] == "failed_precondition"
    assert operation["terminal_error"]["reason"] == reason
    assert operation["terminal_error"]["operation_id"] == operation_id
    server.api.get(sandbox.path).expect_error(404, "not_found")
    assert server.sandbox_ids() == []
    assert not sandbox.folder.exists()


def test_deleted_sandbox_is_gone_but_its_operations_stay(server):
    sandbox, created = server.begin_create()
    server.succeed(created)

    deleted = server.succeed(server.api.delete(sandbox.path).expect(202)["operation_id"])

    assert (deleted["kind"], deleted["result"]["state"]) == ("delete_sandbox", "deleted")
    assert server.outcome(created)["state"] == "succeeded"
    assert server.sandbox_ids() == []
    server.api.get(sandbox.path).expect_error(404, "not_found")
    server.api.post(f"{sandbox.path}:wake").expect_error(404, "not_found")


def test_delete_is_accepted_before_create_has_finished(server):
    sandbox, created = server.begin_create()

    server.succeed(server.api.delete(sandbox.path).expect(202)["operation_id"])

    server.outcome(created)
    assert server.sandbox_ids() == []
    assert not sandbox.folder.exists()


def test_command_is_accepted_before_create_has_finished(server):
    sandbox, _ = server.begin_create()

    assert sandbox.output("echo ok") == "ok"


@pytest.mark.slow
def test_sandbox_from_a_snapshot_shows_its_origin_and_its_own_settings(server):
    source = server.create(name="source", resources={"vcpu": 1})
    snapshot = source.snapshot()

    copy = server.create(snapshot_id=snapshot.id, name="copy", idle_timeout="1h")

    origin = {name: source.get()[name] for name in ("template", "template_digest", "resources")}
    own = {"parent_id": source.id, "snapshot_id": snapshot.id, "name": "copy"}
    assert (origin | own | {"idle_timeout": "3600s"}).items() <= copy.get().items()
    shown = snapshot.get()
    assert (origin | {"retention_tier": "manual", "clean": True}).items() <= shown.items()
    assert server.api.delete(snapshot.path, key=None).expect(200) == shown


def test_prefer_wait_returns_the_finished_operation(api):
    accepted = api.post("/v1/sandboxes", CREATE, headers=WAIT).expect(202)
    path = f"/v1/sandboxes/{accepted['sandbox_id']}"
    paused = api.post(f"{path}:pause", headers=WAIT).expect(202)
    deleted = api.delete(path, headers=WAIT).expect(202)

    for reply, state in ((accepted, "running"), (paused, "paused"), (deleted, "deleted")):
        assert reply["operation"]["result"]["state"] == state
        assert reply["operation"] == api.get(f"/v1/operations/{reply['operation_id']}").json


def test_prefer_wait_holds_the_reading_of_an_operation(api, sandbox):
    operation = api.get(f"/v1/operations/{sandbox.begin('suspend')}", headers=WAIT).expect(200)

    assert operation["state"] == "succeeded"


@pytest.mark.parametrize("preference", ["wait=0", "wait=soon", "wait=-1", "respond-async"])
def test_preference_that_asks_for_no_wait_is_harmless(server, preference):
    accepted = server.api.post("/v1/sandboxes", CREATE, headers={"Prefer": preference}).expect(202)

    server.succeed(accepted["operation_id"])
    assert Sandbox(server, accepted["sandbox_id"]).state == "running"
