"""The verbs of the lifecycle, in the order in which a person would use them."""

import json
import re
import shlex
import signal
import subprocess

import pytest

from harness.program import Terminal, finish, mock_server, pointing_at
from harness.waiting import wait_until

FAILED, USAGE, NO_SUCH_THING, WRONG_STATE, NO_SERVER = 1, 2, 3, 4, 6
COMMAND_FAILED = 125

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
ABSENT = "sbx_00000000-0000-7000-8000-000000000000"

# It counts in memory, and ends with status 3 when it is told to.
COUNTER = (
    "mkfifo ask; n=0; echo first; while read word < ask; do n=$((n + 1)); echo $n > count;"
    ' [ "$word" = end ] && echo "second $n" && exit 3; done'
)

POLICY = {
    "wake": {"on": ["command"]},
    "condition_sets": {"access_idle": {"kind": "inactivity", "activity_source": "access"}},
    "stages": [{"condition_set": "access_idle", "at": "3600s", "action": "pause"}],
}


@pytest.fixture
def cli(launch, server):
    return Terminal(launch, server.client_environment())


# ---- With no sandbox ----


@pytest.mark.heavy
def test_every_verb_has_help_with_an_example_that_it_accepts(launch, scratch):
    (scratch / "policy.json").write_text("{}")
    (scratch / "Dockerfile").write_text("FROM scratch")
    with mock_server(lambda path: (500, {}, b"")) as (url, requests):
        cli = Terminal(launch, pointing_at(url))
        verbs = re.findall(r"^  (\S+(?: \S+)*)  ", cli("--help"), re.M)
        assert {"create", "snapshot disable", "admin key ls"} < set(verbs)
        local = ("serve", "doctor", "backup", "migrate", "help", "version", "completion")

        for verb in verbs:
            example = re.search(r"^Example:\n  berth (.*)", cli(*verb.split(), "--help"), re.M)[1]
            assert example.startswith(verb)
            if not verb.startswith(local):
                requests.clear()
                words = shlex.split(re.sub(r"\$\(.*\)", "x", example))
                finish(cli.launch(*words, cwd=scratch, stdin=subprocess.DEVNULL))
                assert requests, f"the example of {verb} did not get as far as the server"


def test_bad_usage_and_what_is_missing_have_statuses_of_their_own(cli, launch, scratch, server):
    assert "snapshot create" in cli.fails(USAGE, "snapshot", "make")
    assert "SNAPSHOT is missing" in cli.fails(USAGE, "rollback", "a")
    assert "no flag says" in cli.fails(USAGE, "update", "a")
    assert "not a duration" in cli.fails(USAGE, "set-timeout", "a", "10")
    assert "needs --idle-timeout" in cli.fails(USAGE, "create", "--idle-action", "delete")
    assert "vcpu" in cli.fails(USAGE, "create", "--vcpu", "1000")

    policy = scratch / "policy.json"
    policy.write_text(json.dumps({"auto_lifecycle": POLICY}))
    assert 'has "auto_lifecycle"' in cli.fails(USAGE, "create", "--auto-lifecycle", policy)
    policy.write_text('{\n  "stages": [],\n}')
    assert "line 3, column 1" in cli.fails(USAGE, "create", "--auto-lifecycle", policy)

    assert 'no sandbox "a"' in cli.fails(NO_SUCH_THING, "pause", "a")
    assert 'no snapshot "a"' in cli.fails(NO_SUCH_THING, "create", "--snapshot", "a")
    assert ABSENT in cli.fails(NO_SUCH_THING, "inspect", ABSENT)
    assert "absent" in cli.fails(WRONG_STATE, "create", "--template", "absent")
    assert cli.json("ls") == []

    stranger = Terminal(launch, server.client_environment() | {"SPACE_API_TOKEN": "5" * 64})
    assert "token" in stranger.fails(NO_SERVER, "ls")


# ---- Stories ----


@pytest.mark.heavy
def test_a_task_is_left_put_to_sleep_and_taken_up_again(cli, scratch, server):
    made = cli("create", "--name", "job", "-e", "WHO=me", "--metadata", "a=1", "--idle-timeout=1h")
    assert re.fullmatch(f"sbx_{UUID}", made)
    events = cli.launch("events", "job", "--follow", "--json")
    assert json.loads(events.stdout.readline())["event"]["kind"] == "create_sandbox"

    assert cli("exec", "job", "-u", "root", "sh", "-c", "echo $WHO $(id -u)") == "me 0"
    task = cli("exec", "--detach", made[:20], "sh", "-c", COUNTER)
    (row,) = cli.table("ps", "job")
    assert (row["PROCESS"], shlex.split(row["COMMAND"])) == (task, ["sh", "-c", COUNTER])
    assert cli.json("stats", "job")["pids_current"] >= 1

    stats = cli.launch("stats", "job", "--follow")
    assert [b"MiB" in stats.stdout.readline() for _ in range(3)] == [False, True, True]
    stats.kill()

    reader = cli.launch("attach", "job")
    assert reader.stdout.readline() == b"first\n"
    reader.terminate()
    assert f"berth attach {made} {task}" in finish(reader).stderr

    cli("set-timeout", "job", "2h")
    assert re.search(r"^when idle +suspend at 7200s of access_idle$", cli("inspect", "job"), re.M)
    cli("update", "job", "--default-lifecycle", "--metadata", "b=2", "--metadata", "c=3")
    for verb, state in [("pause", "paused"), ("resume", "running"), ("suspend", "suspended")]:
        assert cli(verb, "job") == ""
        assert cli.states() == {made: state}
    assert f'"berth wake {made}"' in cli.fails(COMMAND_FAILED, "exec", "job", "true")
    assert f'"berth wake {made}"' in cli.fails(WRONG_STATE, "pause", "job")

    policy = scratch / "policy.json"
    policy.write_text(json.dumps(POLICY, indent=2), encoding="utf-16", newline="\r\n")
    cli("update", "job", "--auto-lifecycle", policy, "--remove-metadata", "b")
    sandbox = cli.json("inspect", "job")
    assert (sandbox["auto_lifecycle"], sandbox["metadata"]) == (POLICY, {"a": "1", "c": "3"})

    cli("wake", "job")
    cli("exec", "job", "sh", "-c", "echo end > ask")
    result = finish(cli.launch("attach", "job", task[:-4]))
    assert (result.returncode, result.stdout) == (3, b"first\nsecond 1\n"), result.stderr

    cli("stop", "job")
    cli("start", "job")
    assert cli("exec", "job", "cat", "count") == "1"
    cli("kill", "job")
    assert cli.states() == {made: "stopped"}

    history = [row["SANDBOX"] for row in cli.table("events", "job") if row["STATE"] == "succeeded"]
    assert history[-4:] == ["running", "stopped", "running", "stopped"]
    cli("rm", "job")
    followed = finish(events)
    assert followed.returncode == 0, followed.stderr
    assert json.loads(followed.stdout.splitlines()[-1])["event"]["sandbox_state"] == "deleted"
    assert server.sandbox_ids() == []


@pytest.mark.heavy
def test_a_bad_step_is_undone_and_a_good_state_is_copied(cli):
    made = cli("create", "--name", "job")
    cli("exec", "job", "sh", "-c", "echo good > file")
    snapshot = cli("snapshot", "create", "job", "--label", "before & after")
    assert re.fullmatch(f"snap_{UUID}", snapshot)

    cli("exec", "job", "sh", "-c", r"""rm file; touch "$(printf 'a\033[2J\nb')" """)
    rows = cli.table("diff", "job", "--from", "before & after")
    changes = {row["PATH"]: row["CHANGE"] for row in rows if row["TYPE"] == "file"}
    assert changes == {"/home/user/a?[2J?b": "added", "/home/user/file": "removed"}
    assert "/home/user/a\x1b[2J\nb" in [each["path"] for each in cli.json("diff", "job")]

    cli("checkpoint", "job")
    cli("rollback", "job", snapshot[:-4])
    assert cli("exec", "job", "ls") == "file"
    children = cli("fork", "job", "--count", "2").split()
    copy = cli.json("create", "--snapshot", "before & after")["id"]
    cli("rollback", "job", "checkpoint")
    assert cli("exec", "job", "ls") == "a\x1b[2J\nb"
    assert [cli("exec", each, "cat", "file") for each in (*children, copy)] == ["good"] * 3

    cli("snapshot", "enable", "job", "--interval", "1h", "--retain", "3")
    schedule = cli.json("inspect", "job")["periodic_snapshots"]
    assert (schedule["interval"], schedule["retain"]) == ("3600s", 3)
    cli("snapshot", "disable", "job")
    assert cli.json("inspect", "job")["periodic_snapshots"] is None

    (row,) = cli.table("snapshot", "ls", "job")
    assert (row["ID"], row["SANDBOX"], row["LABEL"]) == (snapshot, made, "before & after")
    assert cli.json("snapshot", "inspect", "before & after")["id"] == snapshot
    cli("snapshot", "rm", cli.json("snapshot", "create", "job")["id"])
    assert len(cli.json("fork", "job")) == 1
    cli("rm", *cli("ls", "-q").split())
    assert cli("snapshot", "ls", "-q") == snapshot
    cli("snapshot", "rm", "before & after")
    assert cli.json("snapshot", "ls") == cli.json("ls") == []


@pytest.mark.slow
def test_a_host_is_drained_and_an_unclear_name_changes_nothing(cli, server):
    name = "twin\x1b[2J"
    first, second = server.create(name=name), server.create(name=name)
    refusal = cli.fails(USAGE, "rm", name)
    assert first.id in refusal and second.id in refusal and "\x1b" not in refusal
    assert [row["NAME"] for row in cli.table("ls")] == ["twin?[2J"] * 2

    assert 'no sandbox "absent"' in cli.fails(NO_SUCH_THING, "pause", "absent", first.id)
    assert first.state == "paused"

    arriving, _ = server.begin_create()
    assert sorted(cli("drain").split()) == [first.id, second.id, arriving.id]
    assert set(cli.states().values()) == {"suspended"}
    assert cli("drain") == ""


def test_exec_kills_its_command_at_ctrl_c_or_a_closed_pipe_but_not_at_a_hang_up(cli, sandbox):
    def start(script):
        def reset_signals():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        process = cli.launch("exec", sandbox.id, "sh", "-c", script, preexec_fn=reset_signals)
        assert process.stdout.readline() == b"y\n"
        return process

    interrupted, hung_up = start("echo y; sleep 1000"), start("echo y; sleep 1001")
    interrupted.send_signal(signal.SIGINT)
    hung_up.send_signal(signal.SIGHUP)
    unread = start("while sleep 0.1; do echo y; done")
    unread.stdout.close()

    assert finish(interrupted).returncode == -signal.SIGINT
    assert finish(hung_up).returncode == -signal.SIGHUP
    assert finish(unread).returncode == 128 + signal.SIGPIPE
    wait_until(lambda: len(sandbox.running_ids()) == 1, "only one command is left")
    assert cli.json("ps", sandbox.id)[0]["command"][-1] == "echo y; sleep 1001"


# ---- What a real server seldom does ----


def test_drain_reads_every_page_reports_a_failure_and_gives_up_on_what_stays_in_transit(launch):
    good, bad, slow = (ABSENT[:-1] + digit for digit in "123")
    states = {good: "running", bad: "paused", slow: "restoring"}

    def listed(*ids):
        return [{"id": each, "state": states[each], "name": " " * 2**20} for each in ids]

    def accepted(**operation):
        return {"operation_id": ABSENT.replace("sbx", "op"), "operation": operation}

    def answer(path):
        if path == "/readyz":
            return 200, {}, b"ok"
        if good in path:
            states[good] = "suspended"
            body = accepted(state="succeeded")
        elif bad in path:
            body = accepted(state="failed", terminal_error={"message": "the disk is full"})
        elif "cursor=a%26b" in path:
            body = {"data": listed(bad, slow), "next_cursor": None}
        else:
            body = {"data": listed(good), "next_cursor": "a&b"}
        return 200, {}, json.dumps(body).encode()

    with mock_server(answer) as (url, requests):
        result = finish(launch("drain", "--wait", "3s", env=pointing_at(url)))

    assert (result.returncode, result.stdout.decode()) == (FAILED, f"{good}\n")
    assert result.stderr.splitlines() == [
        f"berth: error: cannot suspend {bad}: the disk is full",
        f"berth: error: {bad} is still paused",
        f"berth: error: {slow} is still restoring",
    ]
    assert sum(path.endswith(":suspend") for path, _ in requests) == 2
