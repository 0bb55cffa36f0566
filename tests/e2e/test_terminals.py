"""Input and terminals, through `berth exec`, `berth run` and `berth shell`."""

import contextlib
import hashlib
import json
import os
import resource
import signal
import subprocess

import pytest

from harness.console import Console
from harness.program import finish, mock_server, pointing_at
from harness.waiting import PATIENCE, scaled, wait_until

FAILED = 125
PROMPT = "$ "
CTRL_C, CTRL_D, CTRL_BRACKET = "\x03", "\x04", "\x1d"


@pytest.fixture
def berth(launch, server):
    return lambda *words, **options: launch(*words, env=server.client_environment(), **options)


@pytest.fixture
def console():
    with contextlib.closing(Console(40, 120)) as made:
        yield made


@pytest.fixture
def open_input():
    """A pipe that has no end while the test lasts."""
    reading, writing = os.pipe()
    with open(reading, "rb") as stdin, open(writing, "wb"):
        yield stdin


def feed(process, data):
    stdout, stderr = process.communicate(data, timeout=scaled(2 * PATIENCE))
    return process.returncode, stdout, stderr


def digest(data):
    return hashlib.sha256(data).hexdigest()


def reset_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


# ---- Piped input ----


def test_no_command_waits_for_input_that_it_does_not_read(berth, sandbox, open_input, console):
    def output(*command, **options):
        result = finish(berth("exec", sandbox.id, *command, **options))
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    assert output("echo", "hi", stdin=open_input) == b"hi\n"
    assert output("sh", "-c", "cat <<END\nhere\nEND", stdin=open_input) == b"here\n"
    assert output("cat", stdin=subprocess.DEVNULL) == b""
    assert output("cat", stdin=console.slave) == b""
    with open("/dev/zero", "w") as unreadable:
        assert output("cat", stdin=unreadable) == b""
    with open("/dev/zero") as endless:
        assert output("head", "-c", "3", stdin=endless) == bytes(3)
        assert output("sh", "-c", "exec <&-; sleep 0.2; echo on", stdin=endless) == b"on\n"

    timed = finish(berth("exec", "--timeout", "1s", sandbox.id, "cat", stdin=open_input))
    assert timed.returncode == 124, timed.stderr


def test_input_far_beyond_every_buffer_flows_while_the_output_is_read(berth, chance):
    data = chance.randbytes(8 * 2**20 + 1)
    status, stdout, stderr = feed(berth("run", "cat", "/dev/stdin", stdin=subprocess.PIPE), data)

    assert (status, stderr, digest(stdout)) == (0, b"", digest(data))


def start_with_input_stuck(berth, sandbox, scratch, data):
    """The command has read a little, and reads the rest once it gets SIGUSR1."""
    (scratch / "input").write_bytes(data)
    script = "trap 'exec sha256sum' USR1; head -c 100000 >/dev/null; echo stuck; sleep 1000 & wait"
    with open(scratch / "input") as stdin:
        process = berth("exec", sandbox.id, "sh", "-c", script, stdin=stdin)
    assert process.stdout.readline() == b"stuck\n"
    return process


def expect_the_rest(process, sandbox, data):
    (process_id,) = sandbox.running_ids()
    path = f"{sandbox.path}/processes/{process_id}:signal"
    sandbox.server.api.post(path, {"signal": int(signal.SIGUSR1)}, key=None).expect(200)

    result = finish(process)
    assert result.returncode == 0, result.stderr
    assert result.stdout.decode().split() == [digest(data[100000:]), "-"]


def test_input_under_way_outlasts_a_pause_a_snapshot_and_a_suspension(
    berth, sandbox, scratch, chance
):
    data = chance.randbytes(3 * 2**20)
    process = start_with_input_stuck(berth, sandbox, scratch, data)
    for action in ("pause", "wake", "snapshot", "suspend", "wake"):
        sandbox.act(action)
    expect_the_rest(process, sandbox, data)


@pytest.mark.heavy
def test_input_under_way_outlasts_the_death_of_the_server(launch, fresh_server, scratch, chance):
    server, data = fresh_server, chance.randbytes(3 * 2**20)
    sandbox = server.create()

    def berth(*words, **options):
        return launch(*words, env=server.client_environment(), **options)

    process = start_with_input_stuck(berth, sandbox, scratch, data)
    server.flags += ["--listen", server.api.url.removeprefix("http://")]
    server.flags += ["--data-listen", server.data_plane.url.removeprefix("http://")]
    server.kill()
    server.start()
    expect_the_rest(process, sandbox, data)


def test_a_command_that_is_left_behind_sees_its_input_end(berth, sandbox, open_input):
    process = berth("exec", sandbox.id, "sh", "-c", "echo y; cat; touch ended", stdin=open_input)
    assert process.stdout.readline() == b"y\n"
    process.terminate()

    assert finish(process).returncode == -signal.SIGTERM
    wait_until(lambda: not sandbox.running_ids(), "the command has ended")
    assert sandbox.output("ls") == "ended"


def test_a_sandbox_whose_agent_takes_no_input_still_runs_the_command(launch, open_input):
    uuid = "01900000-0000-7000-8000-000000000000"
    reason = {"key": "reason", "value": "agent_takes_no_input"}
    exited = {"type": "process_exited", "status": "exited", "exit_code": 7}
    answers = {
        "readyz": (200, "ok"),
        "commands": (
            201,
            json.dumps({"session_id": f"proc_{uuid}", "attach": {"token": "dpt_" + "5" * 64}}),
        ),
        "attach": (409, json.dumps({"error": {"message": "it is old", "details": [reason]}})),
        "events": (200, f"event: process_exited\ndata: {json.dumps(exited)}\n\n"),
    }

    def answer(path):
        status, body = answers[path.rpartition("/")[2]]
        return status, {"Content-Length": len(body)}, body.encode()

    with mock_server(answer) as (url, _):
        process = launch("exec", f"sbx_{uuid}", "true", env=pointing_at(url), stdin=open_input)
        result = finish(process)
    assert (result.returncode, "gets no input: it is old" in result.stderr) == (7, True), result


# ---- Ctrl-C ----


@pytest.mark.parametrize("piped", [False, True])
def test_ctrl_c_reaches_the_command_and_a_second_kills_it(berth, sandbox, open_input, piped):
    def interrupt(handler):
        script = f"trap '{handler}' INT; echo ready; while :; do sleep 1000 & wait; done"
        stdin = open_input if piped else subprocess.DEVNULL
        process = berth(
            "exec", sandbox.id, "sh", "-c", script, stdin=stdin, preexec_fn=reset_interrupt
        )
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        return process

    result = finish(interrupt("echo tidied; exit 7"))
    assert (result.returncode, result.stdout, result.stderr) == (7, b"tidied\n", "")

    stubborn = interrupt("echo no")
    assert stubborn.stdout.readline() == b"no\n"
    stubborn.send_signal(signal.SIGINT)
    assert finish(stubborn).returncode == -signal.SIGINT
    assert sandbox.running_ids() == []


# ---- Terminals ----


def test_a_shell_has_the_windows_size_follows_it_and_outlives_ctrl_c(berth, sandbox, console):
    modes = console.modes
    process = berth("shell", sandbox.id, **console.options())
    console.expect(PROMPT)
    assert console.modes != modes

    console.type("stty size; echo $TERM; shopt login_shell; test -O $(tty) && echo own-$?\r")
    lines = console.expect("own-0").splitlines()
    assert [line.split() for line in lines[-3:]] == [
        ["40", "120"],
        ["xterm-256color"],
        ["login_shell", "on"],
    ]

    console.resize(50, 100)
    console.type("stty size\r")
    console.expect("50 100")

    console.type("sh -c 'echo $((6 * 7)); exec sleep 999'\r")
    console.expect("42\r\n")
    console.type(CTRL_C)
    console.expect(PROMPT)
    console.type("exit $?\r")

    result = finish(process)
    assert (result.returncode, result.stderr) == (128 + signal.SIGINT, "")
    assert console.modes == modes


def test_a_command_inherits_no_signal_setting(sandbox):
    masks = sandbox.output(["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]).split()
    assert masks == ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16]


def test_a_terminal_shows_all_that_a_command_printed_before_it_ended(berth, sandbox, console):
    process = berth("shell", sandbox.id, "seq", "30000", **console.options())

    assert console.expect("30000\r\n").split() == [str(number) for number in range(1, 30000)]
    assert finish(process).returncode == 0


def test_leaving_a_shell_restores_the_terminal_and_hangs_up(berth, sandbox, console):
    modes = console.modes

    def revoke(_):
        (session,) = sandbox.running_ids()
        sandbox.server.api.delete(f"{sandbox.path}/sessions/{session}").expect(200)

    def quit_without_core(process):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        process.send_signal(signal.SIGQUIT)

    for leave, status, message in [
        (lambda process: process.terminate(), -signal.SIGTERM, ""),
        (quit_without_core, -signal.SIGQUIT, ""),
        (lambda _: console.type(CTRL_BRACKET * 3), FAILED, "Ctrl-]"),
        (revoke, FAILED, "session was revoked"),
    ]:
        process = berth("shell", sandbox.id, **console.options())
        console.expect(PROMPT)
        leave(process)

        result = finish(process)
        assert result.returncode == status
        assert message in result.stderr
        assert console.modes == modes
        wait_until(lambda: not sandbox.running_ids(), "the shell has gone")


def test_a_shell_outlasts_a_suspension_and_ends_with_its_sandbox(berth, sandbox, console):
    modes = console.modes
    process = berth("shell", sandbox.id, **console.options())
    console.expect(PROMPT)
    sandbox.act("suspend")
    console.resize(30, 90)
    console.type("until [ \"$(stty size)\" = '30 90' ]; do :; done; echo $((6 * 7))\r")
    sandbox.act("wake")
    console.expect("42\r\n")

    sandbox.delete()
    result = finish(process)
    assert result.returncode == FAILED
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert console.modes == modes


def test_a_shell_without_a_sandbox_gets_one_for_as_long_as_it_lasts(berth, server, console):
    process = berth("shell", "--user", "nobody", **console.options())
    console.expect(PROMPT)
    assert len(server.sandbox_ids()) == 1
    console.type(CTRL_D)

    assert finish(process).returncode == 0
    assert server.sandbox_ids() == []


def test_a_shell_in_a_sandbox_that_exists_refuses_the_flags_for_a_new_one(launch):
    result = finish(launch("shell", "--deny", "a.test", "work"))
    assert (result.returncode, "--deny describes a new" in result.stderr) == (FAILED, True)


def test_a_shell_without_a_terminal_reads_its_commands(berth, sandbox):
    process = berth("shell", sandbox.id, stdin=subprocess.PIPE)
    script = b"tty\ncat <<END >&2\nhere\nEND\nexit 5"

    assert feed(process, script) == (5, b"not a tty\n", b"here\n")


# ---- Users as images name them ----


def test_a_user_may_come_with_a_group(sandbox):
    assert sandbox.output("id -u; id -G", user="1234:77").split() == ["1234", "77"]
    assert sandbox.output("id -un; id -Gn", user="nobody:tty").split() == ["nobody", "tty"]

    refusal = sandbox.command("true", user="root:absent").try_attach()
    assert refusal.status == 404
    assert 'no group "absent"' in refusal.error["message"]
