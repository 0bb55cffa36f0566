"""Snapshots after the VMM or the host has changed. A test changes what was recorded instead."""

import json
import shutil

import pytest

pytestmark = pytest.mark.slow


def rewrite(folder, **changes):
    """Returns what machine.json had."""
    path = folder / "machine.json"
    before = json.loads(path.read_text())
    path.write_text(json.dumps(before | changes))
    return before


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def failure(sandbox, action):
    operation = sandbox.server.outcome(sandbox.begin(action))
    assert operation["state"] == "failed"
    return operation["terminal_error"]


def test_snapshot_of_another_vmm_or_cpu_is_refused_with_the_reason_and_left_whole(server, sandbox):
    sandbox.output("echo memory >/dev/shm/file")
    sandbox.act("suspend")
    saved = contents(sandbox.folder / "saved")
    assert sandbox.id not in server.doctor()

    for field, value in [("version", "0.9.1"), ("cpu", "Another CPU"), ("runtime", "other")]:
        recorded = rewrite(sandbox.folder, **{field: value})
        refusal = failure(sandbox, "wake")

        assert refusal["reason"] == "snapshot_incompatible"
        assert value in refusal["message"] and ":start" in refusal["message"]
        assert sandbox.state == "suspended"
        assert contents(sandbox.folder / "saved") == saved
        assert f"{sandbox.id} cannot be woken" in server.doctor()
        rewrite(sandbox.folder, **recorded)

    assert recorded["guest_kernel"] and recorded["host_kernel"]
    assert ":wake" in failure(sandbox, "start")["message"]
    sandbox.act("wake")
    assert sandbox.output(["cat", "/dev/shm/file"]) == "memory"


@pytest.mark.parametrize("trouble", ["another version", "damaged state"])
@pytest.mark.heavy
def test_sandbox_that_cannot_be_woken_starts_from_its_disk(sandbox, trouble):
    sandbox.output("echo disk >file")
    sandbox.act("suspend")
    if trouble == "another version":
        rewrite(sandbox.folder, version="0.9.1")
    else:
        state = sandbox.folder / "saved" / "state"
        state.unlink()
        state.write_bytes(b"nonsense" * 100)

    assert "left as it was" in failure(sandbox, "wake")["message"]
    assert sandbox.state == "suspended"
    sandbox.act("start")

    assert sandbox.output(["cat", "file"]) == "disk"


@pytest.mark.heavy
def test_upgrade_makes_a_new_generation_and_keeps_the_old_while_it_is_used(fresh_server):
    server = fresh_server
    sandbox = server.create()
    sandbox.output("echo memory >/dev/shm/file")
    sandbox.act("suspend")
    (old,) = server.bases()
    server.stop()
    for folder in (old, sandbox.folder):
        release = rewrite(folder)["version"].rpartition(".")[0]
        rewrite(folder, version=f"{release}.999", host_kernel="0.1")

    server.start()
    (new,) = server.bases() - {old}
    assert rewrite(server.create().folder)["base"] == new.name
    sandbox.act("wake")
    assert sandbox.output(["cat", "/dev/shm/file"]) == "memory"

    sandbox.delete()
    server.restart()
    assert server.bases() == {new}


@pytest.mark.heavy
def test_template_snapshot_that_no_longer_restores_is_made_again(fresh_server):
    server = fresh_server
    (damaged,) = server.bases()
    server.stop()
    shutil.rmtree(damaged / "saved")

    server.start()

    assert server.create().output("echo ok") == "ok"
    assert len(server.bases()) == 1 and damaged not in server.bases()
