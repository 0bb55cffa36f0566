"""The WebSocket: its authentication, input, signals and terminals."""

import contextlib
import ctypes
import hashlib
import json
import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.frames import Opcode
from websockets.sync.client import ClientConnection

from harness.attach import Session, open_socket
from harness.ids import unknown_id
from harness.waiting import wait_until

KIB, MIB = 1024, 1024 * 1024
NORMAL, POLICY, TOO_LARGE, RESTARTING, TRY_LATER = 1000, 1008, 1009, 1012, 1013


@pytest.fixture(scope="module")
def _box(_shared_server):
    yield _shared_server.create()
    _shared_server.delete_everything()


@pytest.fixture
def box(_box, show_log):
    """A sandbox that this module's tests share."""
    show_log(_box.server)
    return _box


def process(sandbox, script, **fields):
    return Session.create(sandbox, "process", command=["sh", "-c", script], **fields)


def refusal(stream):
    """The code of the error that ended it, and that of the WebSocket's close."""
    stream.finish()
    assert stream.types == ["error", "closed"], stream
    return stream.frames[0]["code"], stream.socket.close_code


@pytest.mark.parametrize("by", ["header", "protocol", "frame"])
def test_input_reaches_the_process_wherever_the_token_is_sent(box, by):
    session = process(box, "cat; echo done >&2", stdin=True)
    stream = session.attach(by=by)

    first, second = stream.input(b"one\xff"), stream.input(b"\0two")
    end = stream.send("close_stdin")
    stream.finish()

    assert (stream.stdout, stream.stderr) == (b"one\xff\0two", b"done\n")
    assert stream.types[:2] == ["attached", "process_started"]
    assert stream.types[-2:] == ["process_exited", "closed"]
    assert stream.of_type("input_accepted", "control_accepted") == [
        {"type": "input_accepted", "seq": first},
        {"type": "input_accepted", "seq": second},
        {"type": "control_accepted", "seq": end},
    ]
    assert stream.last_id is None
    assert stream.socket.subprotocol == (session.token if by == "protocol" else None)
    assert stream.socket.close_code == NORMAL


def test_handshake_with_a_bad_token_is_an_http_error(box):
    session, other = process(box, "true"), process(box, "true")
    server = box.server

    open_socket(server, session.url, other.token).expect_error(401, "unauthorized")
    open_socket(server, session.url, subprotocols=[other.token]).expect_error(401, "unauthorized")
    open_socket(server, session.url, server.token).expect_error(400, "invalid_request")
    for name in ("token", "other"):
        reply = open_socket(server, f"{session.url}?{name}={session.token}")
        reply.expect_error(400, "invalid_request")
    open_socket(server, f"/v1/sessions/{unknown_id('port')}/attach").expect(401)
    server.data_plane.get(session.url).expect_error(401, "unauthorized")
    server.data_plane.get(session.url, token=session.token).expect_error(400, "invalid_request")
    assert session.get()["state"] == "pending"


def test_bad_first_frame_is_refused_and_starts_nothing(box):
    session, other = process(box, "true"), process(box, "true")

    for message, code in (
        (json.dumps({"type": "attach", "token": other.token}), "invalid_token"),
        (json.dumps({"type": "attach", "token": box.server.token}), "invalid_token"),
        (json.dumps({"type": "attach"}), "attach_frame_invalid"),
        (json.dumps({"type": "heartbeat", "seq": 1}), "attach_required"),
        ("[", "attach_frame_invalid"),
        (b"{}", "binary_client_frames_not_supported"),
    ):
        stream = session.attach(by=None)
        stream.socket.send(message)
        assert refusal(stream) == (code, POLICY)
    assert session.get()["state"] == "pending"


@pytest.mark.slow
def test_socket_that_shows_no_token_is_closed(box):
    assert refusal(process(box, "true").attach(by=None)) == ("attach_deadline_exceeded", POLICY)


@pytest.mark.heavy
def test_few_sockets_may_wait_without_a_token(box):
    session = process(box, "true")

    with contextlib.ExitStack() as sockets:
        with ThreadPoolExecutor(16) as pool:
            opened = pool.map(lambda _: session.attach(by=None), range(160))
            silent = [sockets.enter_context(stream) for stream in opened]
        assert session.attach().finish().outcome == ("exited", 0)

        assert {refusal(stream) for stream in silent} == {
            ("attach_deadline_exceeded", POLICY),
            ("too_many_unauthenticated_sockets", TRY_LATER),
        }
    assert session.attach(by="frame").finish().outcome == ("exited", 0)


def test_failed_spawn_is_an_http_error_or_an_error_frame(box):
    session = Session.create(box, "process", command=["/no/such/program"])

    session.try_attach().expect_error(404, "not_found")
    assert refusal(session.attach(by="frame")) == ("session_not_found", POLICY)
    assert session.get()["state"] == "failed"


def test_session_has_one_client_at_a_time(box):
    session = process(box, "exec cat", stdin=True)

    with session.attach() as first:
        session.try_attach().expect_error(409, "conflict", reason="already_attached")
        assert refusal(session.attach(by="frame")) == ("session_already_attached", TRY_LATER)
        first.input(b"before ")
        first.send("close")
        assert first.finish().frames[-1] == {"type": "closed", "reason": "client_closed"}

    second = session.try_attach()
    second.input(b"after")
    second.send("close_stdin")
    assert second.finish().stdout == b"before after"


def test_open_input_holds_no_command_up(box):
    assert process(box, "echo hi", stdin=True).attach().finish().stdout == b"hi\n"
    assert process(box, "cat").attach().finish().outcome == ("exited", 0)
    assert box.run("cat", stdin=True).outcome == ("exited", 0)
    assert process(box, "cat <<END\na\nEND", stdin=True).attach().finish().stdout == b"a\n"
    timed = process(box, "cat", stdin=True, timeout="0.2s")
    assert timed.attach().finish().outcome == ("timed_out", 124)


def test_end_of_input_is_refused_while_some_before_it_is_missing(box):
    stream = process(box, "exec cat", stdin=True).attach()
    stream.input(b"one ", offset=0)
    assert stream.answer(stream.send("close_stdin", offset=7))["type"] == "error"

    stream.input(b"two", offset=4)
    stream.send("close_stdin", offset=7)
    assert stream.finish().stdout == b"one two"


def test_bad_frames_are_answered_and_the_stream_goes_on(box):
    stream = process(box, "exec sleep infinity").attach()

    for kind, fields, code in (
        ("input", {"data_base64": "YQ=="}, "input_not_supported"),
        ("input", {"data_base64": "not base64"}, "attach_frame_invalid"),
        ("input", {"data_base64": "YQ==", "offset": -1}, "attach_frame_invalid"),
        ("close_stdin", {}, "input_not_supported"),
        ("resize", {"cols": 80, "rows": 24}, "resize_not_supported"),
        ("resize", {"cols": 0, "rows": 24}, "invalid_resize"),
        ("signal", {"signal": 65}, "attach_frame_invalid"),
        ("attach", {"token": "again"}, "already_attached"),
        ("dance", {}, "attach_frame_invalid"),
    ):
        assert stream.answer(stream.send(kind, **fields))["code"] == code, (kind, fields)
    stream.socket.send(b"\0")
    assert stream.answer(0)["code"] == "binary_client_frames_not_supported"
    assert stream.answer(stream.send("heartbeat"))["type"] == "control_accepted"

    killing = stream.send("signal", signal=signal.SIGTERM)
    assert stream.finish().outcome == ("signaled", 143)
    assert stream.answer(killing)["type"] == "control_accepted"


def test_message_over_the_limit_closes_the_socket(box):
    stream = process(box, "exec cat", stdin=True).attach()
    stream.read()

    with contextlib.suppress(ConnectionClosed):
        stream.input(bytes(2 * MIB))
    assert stream.finish().socket.close_code == TOO_LARGE


def test_input_that_is_no_longer_read_is_refused_and_output_goes_on(box):
    script = "exec <&-; trap 'echo last; exit' USR1; echo deaf; while :; do sleep 0.1; done"
    stream = process(box, script, stdin=True).attach().read_until(b"deaf")

    assert stream.answer(stream.input(b"anyone?"))["code"] == "input_closed"
    stream.send("signal", signal=signal.SIGUSR1)
    assert stream.finish().stdout == b"deaf\nlast\n"


def test_much_input_and_output_at_once_do_not_deadlock(box, chance):
    data = chance.randbytes(6 * MIB)
    stream = process(box, "exec cat", stdin=True).attach()

    def send_without_waiting():
        for start in range(0, len(data), 300 * KIB):
            stream.input(data[start : start + 300 * KIB])
        stream.send("close_stdin")

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send_without_waiting)
        stream.finish()
        sending.result()

    assert hashlib.sha256(stream.stdout).digest() == hashlib.sha256(data).digest()
    assert stream.exit["output_truncated"] is False


def test_process_that_reads_nothing_holds_up_neither_output_nor_signals_nor_close(box):
    script = "trap 'echo poked' USR1; echo ready; while :; do sleep 0.1; done"
    session = process(box, script, stdin=True)
    stream = session.attach().read_until(b"ready")

    stuck = stream.input(bytes(MIB))
    stream.send("signal", signal=signal.SIGUSR1)
    stream.read_until(b"poked")
    stream.send("close")
    stream.finish()

    assert stream.frames[-1] == {"type": "closed", "reason": "client_closed"}
    assert {"type": "input_accepted", "seq": stuck} not in stream.frames
    again = session.try_attach()
    again.send("signal", signal=signal.SIGKILL)
    assert again.finish().outcome == ("signaled", 137)


def test_next_client_writes_after_whatever_the_last_left_half_written(box):
    script = "trap 'exec cat' USR1; echo ready; while :; do sleep 0.1; done"
    session = process(box, script, stdin=True)
    first = session.attach().read_until(b"ready")
    first.input(b"a" * MIB)
    first.send("close")
    first.finish()

    second = session.attach(last_id=0)
    tail = second.input(b"tail")
    second.send("close_stdin")
    second.send("signal", signal=signal.SIGUSR1)
    heard = second.finish().stdout.removeprefix(b"ready\n")
    assert heard.startswith(b"a") and heard.lstrip(b"a") == b"tail"
    assert second.answer(tail)["offset"] == len(heard)


def drop_all_packets(connection):
    so_attach_filter, bpf_return = 26, 6
    program = ctypes.create_string_buffer(struct.pack("HBBI", bpf_return, 0, 0, 0))
    header = struct.pack("HP", 1, ctypes.addressof(program))
    connection.setsockopt(socket.SOL_SOCKET, so_attach_filter, header)


@pytest.mark.heavy
def test_client_that_vanishes_gives_its_session_back(box):
    session = process(box, "echo up; exec cat", stdin=True)
    with session.attach(close_timeout=0) as lost:
        drop_all_packets(lost.read_until(b"up").socket.socket)
        session.try_attach().expect_error(409, "conflict", reason="already_attached")
        wait_until(lambda: session.get()["state"] == "reconnecting", "it is given up", 60)

    stream = session.try_attach()
    stream.send("close_stdin")
    assert stream.finish().outcome == ("exited", 0)


def test_terminal_has_a_size_and_follows_resizes_and_control_c(box):
    session = Session.create(box, "terminal", size={"cols": 120, "rows": 40})
    stream = session.attach()

    stream.input(b"stty size\n")
    stream.read_until(b"40 120\r\n")
    stream.send("resize", cols=100, rows=50)
    stream.input(b"stty size; sh -c 'echo asl\"\"eep >&2; exec sleep 999'\n")
    stream.read_until(b"50 100\r\nasleep")
    stream.input(b"\x03")
    stream.read_until(b"^C")
    assert stream.answer(stream.send("close_stdin"))["code"] == "input_not_supported"
    stream.input(b"exit $?\n")

    assert stream.finish().outcome == ("exited", 128 + signal.SIGINT)
    assert stream.exit["process_id"] == session.id
    assert stream.stderr == b""


def test_command_with_a_terminal_is_for_the_websocket_alone(box):
    command = box.command("stty size", pty={"cols": 7, "rows": 5})
    terminal = Session.create(box, "terminal", command=["stty", "size"])

    command.try_attach().expect_error(400, "invalid_request")
    events = terminal.url.replace("/attach", "/events")
    box.server.data_plane.get(events, token=terminal.token).expect_error(400, "invalid_request")
    assert Session(box, command.created).attach().finish().stdout == b"5 7\r\n"
    assert terminal.attach().finish().stdout == b"24 80\r\n"


def test_input_waits_for_a_sandbox_that_is_paused_or_suspended(box):
    stream = process(box, "exec cat", stdin=True).attach()

    for action in ("pause", "suspend"):
        box.act(action)
        waiting = stream.input(action.encode())
        stream.answer(stream.send("heartbeat"))
        assert {"type": "input_accepted", "seq": waiting} not in stream.frames
        box.act("wake")
        assert stream.answer(waiting)["type"] == "input_accepted"

    stream.send("close_stdin")
    assert stream.finish().stdout == b"pausesuspend"


@pytest.mark.slow
def test_terminal_goes_on_in_a_fork_and_after_a_rollback(box):
    session = Session.create(box, "terminal", env={"PS1": ""})
    stream = session.attach()
    stream.input(b'word=old; echo "$word:1"\n')
    stream.read_until(b"old:1")
    snapshot = box.snapshot()

    stream.input(b'word=new; echo "$word:2"\n')
    stream.read_until(b"new:2")
    child = box.server.create(snapshot_id=snapshot.id)
    box.rollback(snapshot.id)
    stream.input(b'echo "$word:3"; exit\n')
    assert b"old:3" in stream.finish().stdout
    assert "resync_required" in stream.types

    copy = Session(child, box.server.api.post(f"{child.path}/sessions/{session.id}:token").json)
    assert (copy.created["kind"], copy.created["process_id"]) == ("terminal", session.id)
    inherited = copy.attach()
    inherited.input(b'echo "$word:4"; exit\n')
    assert b"old:4" in inherited.finish().stdout


@pytest.mark.heavy
def test_quiet_websocket_is_pinged(box):
    pinged = threading.Event()

    class Noting(ClientConnection):
        def process_event(self, event):
            if getattr(event, "opcode", None) is Opcode.PING:
                pinged.set()
            super().process_event(event)

    with process(box, "exec cat", stdin=True).attach(create_connection=Noting):
        wait_until(pinged.is_set, "a ping has come")


@pytest.mark.slow
def test_client_resumes_exactly_after_a_restart_of_the_server(fresh_server):
    sandbox = fresh_server.create()
    session = process(sandbox, "exec cat", stdin=True)
    before = session.attach(last_id=0)
    assert before.answer(before.input(b"one "))["offset"] == 4
    before.read_until(b"one ")

    fresh_server.restart()
    assert before.finish().socket.close_code == RESTARTING
    assert "closed" not in before.types
    assert session.get()["state"] == "reconnecting"

    after = session.attach(last_id=before.last_id)
    after.input(b"one two", offset=0)
    after.read_until(b"two")
    sandbox.delete()
    assert after.finish().stdout == b"two"
    assert after.types[-2:] == ["error", "closed"]
