"""How a command is started, and how its end is reported."""

import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.ids import UUID7
from harness.waiting import scaled


def test_command_says_how_to_attach(sandbox):
    command = sandbox.command(["true"]).created

    session_id = command["session_id"]
    assert re.fullmatch(f"proc_{UUID7}", session_id)
    assert (command["process_id"], command["sandbox_id"]) == (session_id, sandbox.id)
    assert command["state"] == "pending"
    assert command["attach"]["events_url"] == f"/v1/sessions/{session_id}/events"
    assert "authorization_header" in command["attach"]["token_transport"]
    assert command["created_at"] < command["attach"]["expires_at"] < command["expires_at"]


def test_process_starts_at_the_first_attach_and_only_then(api, sandbox):
    command = sandbox.command("echo ran >>runs")

    api.get(command.path).expect_error(404, "not_found")
    sandbox.output("test ! -e runs")
    for _ in range(2):
        assert command.attach().finish().outcome == ("exited", 0)
    assert sandbox.output(["cat", "runs"]) == "ran"


def test_arguments_reach_the_program_with_no_shell_between(sandbox):
    arguments = ["", "two words", "$HOME", "*", "; exit 1", "'\"\\", "line\nbreak", "\u8a9e"]

    result = sandbox.run(["printf", r"%s\0", *arguments])

    assert result.stdout.decode().split("\0") == [*arguments, ""]


def test_largest_allowed_command_runs(sandbox):
    argv = ["sh", "-c", "echo $# ${#V6}", "sh", *["a" * 63] * 4092]
    env = {f"V{index}": "v" * 8192 for index in range(7)}

    assert sandbox.output(argv, env=env) == "4092 8192"


def test_command_runs_as_the_user_in_the_users_home(sandbox):
    script = "id -un; id -gn; pwd; echo $HOME $USER"

    assert sandbox.output(script).split() == ["user", "user", "/home/user", "/home/user", "user"]
    assert sandbox.output(script, user="root").split() == ["root", "root", "/root", "/root", "root"]


def test_user_has_no_privilege_but_passwordless_sudo(sandbox):
    assert sandbox.run(["cat", "/etc/shadow"]).outcome == ("exited", 1)
    assert sandbox.output("grep CapEff /proc/self/status").split()[1] == "0" * 16
    assert "0" not in sandbox.output(["id", "-G"]).split()

    result = sandbox.run(["sudo", "-n", "id", "-u"])
    assert (result.stdout, result.stderr) == (b"0\n", b"")


def test_cwd_is_absolute_or_relative_to_home(sandbox):
    sandbox.output("mkdir 'my work'; cp /bin/pwd 'my work/here'")

    assert sandbox.output(["pwd"], cwd="/usr/share") == "/usr/share"
    assert sandbox.output(["./here"], cwd="my work") == "/home/user/my work"


def test_commands_environment_overrides_the_sandboxs_which_overrides_the_defaults(server):
    sandbox = server.create(env={"A": "box", "B": "box", "HOME": "/tmp"})
    script = 'echo "$A,$B,$C,$HOME"'

    assert sandbox.output(script, env={"B": "", "C": "x=y\nz"}) == "box,,x=y\nz,/tmp"
    assert sandbox.output(script) == "box,box,,/tmp"
    sandbox.act("suspend")
    sandbox.act("wake")
    assert sandbox.output(script) == "box,box,,/tmp"


def test_program_is_looked_up_in_the_commands_own_path(sandbox):
    sandbox.output("mkdir tools; cp /bin/echo tools/say")

    assert sandbox.output(["say", "ok"], env={"PATH": "/home/user/tools"}) == "ok"


def test_process_inherits_nothing_from_the_agent(sandbox):
    signals = sandbox.output(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]).split()

    assert signals[1::2] == ["0" * 16] * 2
    assert sandbox.output(["ls", "/proc/self/fd"]).split() == ["0", "1", "2", "3"]


def test_standard_input_is_at_its_end(sandbox):
    assert sandbox.output(["cat"]) == ""


def test_output_can_be_reopened_by_name(sandbox):
    result = sandbox.run("echo out >/dev/stdout; echo err >/dev/stderr")

    assert (result.stdout, result.stderr) == (b"out\n", b"err\n")


def test_exit_status_is_exact(sandbox):
    for code in (0, 1, 124, 127, 137, 255):
        assert sandbox.run(f"exit {code}").outcome == ("exited", code)
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV):
        result = sandbox.run(f"kill -{number:d} $$")
        assert result.outcome == ("signaled", 128 + number)
        assert result.exit.get("reason") is None


def test_process_is_described_while_it_runs_and_after(sandbox):
    argv = ["sh", "-c", "trap 'exit 7' USR1; echo $$; while :; do sleep 1 & wait; done"]
    command = sandbox.command(argv, cwd="/tmp", user="root")
    stream = command.attach().read_until(b"\n")
    pid = int(stream.stdout)

    running = command.get()
    described = {"process_id": command.id, "pid": pid, "command": argv, "cwd": "/tmp"}
    assert (described | {"user": "root"}).items() <= running.items()
    assert not running.keys() & {"state", "exit_code", "exit_status", "signal", "ended_at"}
    assert stream.of_type("process_started")[0]["pid"] == pid
    assert sandbox.running_ids() == [command.id]

    command.signal(signal.SIGUSR1)
    assert stream.finish().outcome == ("exited", 7)
    assert (running | {"state": "exited", "exit_code": 7}).items() <= command.get().items()
    assert command.get()["ended_at"]
    assert sandbox.running_ids() == []


def test_uncaught_signal_ends_the_process(sandbox):
    command = sandbox.spawn(["sleep", "infinity"])

    command.signal(signal.SIGINT)

    assert command.attach().finish().outcome == ("signaled", 130)
    assert command.get()["signal"] == signal.SIGINT


@pytest.mark.parametrize(
    ("fields", "status", "code", "named"),
    [
        ({"command": ["no-such-program"]}, 404, "not_found", "no-such-program"),
        ({"command": ["true"], "cwd": "/no/such/folder"}, 404, "not_found", "/no/such/folder"),
        ({"command": ["true"], "user": "no-such-user"}, 404, "not_found", "no-such-user"),
        ({"command": ["/etc/passwd"]}, 403, "forbidden", "/etc/passwd"),
        ({"command": ["true"], "cwd": "/root"}, 403, "forbidden", "/root"),
    ],
    ids=["no program", "no folder", "no user", "not executable", "closed folder"],
)
def test_failed_spawn_is_an_http_error_that_names_the_cause(sandbox, fields, status, code, named):
    reply = sandbox.command(**fields).try_attach()

    assert named in reply.expect_error(status, code).error["message"]
    assert sandbox.running_ids() == []
    assert sandbox.output("echo ok") == "ok"


def test_script_with_dos_line_ends_is_not_called_missing(sandbox):
    sandbox.output(r"printf '#!/bin/sh\r\n' >script; chmod +x script")

    reply = sandbox.command(["./script"]).try_attach()

    assert "carriage return" in reply.expect_error(404, "not_found").error["message"]


def test_body_with_a_byte_order_mark_is_read_or_its_encoding_is_named(api, sandbox):
    def post(encoding):
        body = '{"command": ["true"]}'.encode(encoding)
        headers = {"Content-Type": "application/json"}
        return api.post(f"{sandbox.path}/commands", body, headers=headers)

    post("utf-8-sig").expect(201)
    assert "UTF-16" in post("utf-16").expect_error(400, "invalid_request").error["message"]


def test_timeout_that_is_not_reached_changes_nothing(sandbox):
    assert sandbox.run("exit 5", timeout="999999999d").outcome == ("exited", 5)


def test_timeout_fires_with_no_reader_attached(sandbox):
    command = sandbox.spawn(["sleep", "infinity"], timeout="0.5s")

    assert command.wait_for_exit()["exit_code"] == 124
    assert command.attach().finish().outcome == ("timed_out", 124)


@pytest.mark.heavy
def test_timeout_counts_running_time_only(server):
    timeout = scaled(8)
    streams = {}
    for action in ("pause", "suspend"):
        sandbox = server.create()
        command = sandbox.command(["sleep", "infinity"], timeout=f"{timeout:g}s")
        began = time.monotonic()
        stream = command.attach()
        sandbox.act(action)
        streams[sandbox] = stream, time.monotonic() - began

    time.sleep(timeout)

    def check(sandbox):
        stream, spent_at_most = streams[sandbox]
        woken = time.monotonic()
        sandbox.act("wake")
        assert stream.finish().outcome == ("timed_out", 124)
        assert spent_at_most + time.monotonic() - woken >= 0.9 * timeout

    with ThreadPoolExecutor() as pool:
        list(pool.map(check, streams))


@pytest.mark.heavy
def test_simultaneous_commands_keep_their_output_apart(sandbox):
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda n: sandbox.run(f"seq {n} 2000; exit {n}"), range(16)))

    for n, result in enumerate(results):
        assert result.outcome == ("exited", n)
        assert list(map(int, result.stdout.split())) == list(range(n, 2001))
