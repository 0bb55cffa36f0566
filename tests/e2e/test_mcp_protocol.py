"""`berth mcp` line by line: old revisions, bad messages, and the ways in which a client leaves.

sdk/test_sdk_mcp.py tries the tools, with the official client.
"""

import json
import signal
import subprocess
import threading

import pytest

from harness.program import finish, mock_server, pointing_at
from harness.sandbox import Sandbox
from harness.server import SANITIZER_MARKS
from harness.waiting import PATIENCE, scaled, wait_until

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
UNSUPPORTED_VERSION = -32022
VERSION = "io.modelcontextprotocol/protocolVersion"
CALLS_MAX = 16


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def cancellation(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


def envelope(revision):
    return {VERSION: revision, "io.modelcontextprotocol/clientCapabilities": {}}


class Peer:
    def __init__(self, launch, environment, *flags):
        self.process = launch("mcp", *flags, env=environment, stdin=subprocess.PIPE)

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, message):
        self.send(message)
        return self.receive()

    def refusal(self, message):
        reply = self.ask(message)
        return reply["id"], reply["error"]["code"]

    def initialize(self, revision="2025-11-25"):
        reply = self.ask(request("initialize", protocolVersion=revision, capabilities={}))
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return reply["result"]

    def begin(self, id, tool, **arguments):
        self.send(request("tools/call", id, name=tool, arguments=arguments))

    def make(self, tool, **arguments):
        """Returns the id of what the tool has made."""
        self.begin("make", tool, **arguments)
        result = self.receive()["result"]
        assert not result["isError"], result
        return result["content"][0]["text"].split()[-1]

    def leave(self):
        """Closes its input. It must have no more to say."""
        result = finish(self.process)
        assert (result.returncode, result.stdout, result.stderr) == (0, b"", "")


@pytest.fixture
def peer(launch):
    """Of a server that is ready, and refuses all else."""
    with mock_server(
        lambda path: (200, {}, b"ok") if path == "/readyz" else (400, {}, b"")
    ) as mock:
        started = Peer(launch, pointing_at(mock[0]))
        yield started
        started.leave()


@pytest.mark.parametrize(
    ("wanted", "agreed"),
    [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("2026-07-28", "2025-11-25"),
        ("1999-01-01", "2025-11-25"),
    ],
)
def test_handshake_agrees_on_a_revision(peer, wanted, agreed):
    result = peer.initialize(wanted)

    assert (result["protocolVersion"], result["capabilities"]) == (agreed, {"tools": {}})
    assert list(peer.ask(request("tools/list"))["result"]) == ["tools"]


def test_request_that_names_its_revision_needs_no_handshake(peer):
    assert peer.refusal(request("tools/list")) == (1, INVALID_REQUEST)
    assert peer.refusal(request("tools/list", _meta={VERSION: "2026-07-28"})) == (1, INVALID_PARAMS)

    error = peer.ask(request("server/discover", _meta=envelope("2099-01-01")))["error"]
    assert (error["code"], error["data"]["requested"]) == (UNSUPPORTED_VERSION, "2099-01-01")

    listed = peer.ask(request("tools/list", _meta=envelope(error["data"]["supported"][0])))
    assert listed["result"]["resultType"] == "complete"


def test_bad_messages_are_refused_and_the_conversation_goes_on(peer):
    peer.initialize()

    for message, refusal in [
        (b"{", (None, PARSE_ERROR)),
        (b'"\xff"', (None, PARSE_ERROR)),
        (b"[" * 100_000, (None, PARSE_ERROR)),
        (b"5", (None, INVALID_REQUEST)),
        ([request("ping")], (None, INVALID_REQUEST)),
        (request("ping", id=None), (None, INVALID_REQUEST)),
        (request("ping", padding="x" * 9 * 2**20), (None, INVALID_REQUEST)),
        ({"id": 7, "method": "ping"}, (7, INVALID_REQUEST)),
        (request("resources/list", "a"), ("a", NO_METHOD)),
        (request("é" * 31 + "€"), (1, NO_METHOD)),
        (request("initialize"), (1, INVALID_PARAMS)),
        (request("ping") | {"params": []}, (1, INVALID_PARAMS)),
        (request("tools/list", cursor="next"), (1, INVALID_PARAMS)),
        (request("tools/call", name="format_disk"), (1, INVALID_PARAMS)),
        (request("tools/call", name="create_sandbox", arguments=[]), (1, INVALID_PARAMS)),
    ]:
        assert peer.refusal(message) == refusal, str(message)[:100]

    for unanswered in [b" \r", cancellation(99), {"jsonrpc": "2.0", "id": 5, "result": {}}]:
        peer.send(unanswered)
    assert peer.ask(request("ping", 2)) == {"jsonrpc": "2.0", "id": 2, "result": {}}


def test_batch_is_answered_as_one_in_the_revision_that_has_them(peer):
    peer.initialize("2025-03-26")

    replies = peer.ask(
        [request("tools/call", 1, name="create_sandbox"), cancellation(9), request("ping", 2)]
    )

    results = {each["id"]: each["result"] for each in replies}
    assert results.keys() == {1, 2}
    assert results[1]["isError"]
    assert "HTTP 400" in results[1]["content"][0]["text"]
    assert peer.refusal([]) == peer.refusal([request("ping")] * 65) == (None, INVALID_REQUEST)


@pytest.mark.heavy
def test_calls_that_wait_hold_up_nothing_and_are_limited(launch):
    released = threading.Event()

    def answer(path):
        if path == "/readyz":
            return 200, {}, b"ok"
        released.wait(scaled(PATIENCE))
        return 400, {}, b""

    with mock_server(answer) as (url, _):
        peer = Peer(launch, pointing_at(url), "--max-sandboxes=100")
        peer.initialize()
        for id in range(CALLS_MAX + 1):
            peer.begin(id, "create_sandbox")

        extra = peer.receive()
        assert peer.refusal(request("ping", 0)) == (0, INVALID_REQUEST)
        peer.send(cancellation(3))
        assert peer.ask(request("ping", "ping"))["result"] == {}
        released.set()
        answered = {peer.receive()["id"] for _ in range(CALLS_MAX - 1)}
        peer.leave()

    assert extra["id"] == CALLS_MAX
    assert f"{CALLS_MAX} calls are under way" in extra["result"]["content"][0]["text"]
    assert answered == set(range(CALLS_MAX)) - {3}


@pytest.mark.parametrize(
    "how",
    [
        "closes",
        pytest.param("terminates", marks=pytest.mark.heavy),
        pytest.param("stops reading", marks=pytest.mark.heavy),
    ],
)
def test_nothing_is_left_by_a_client_that_goes_in_mid_call(launch, server, how):
    peer = Peer(launch, server.client_environment())
    peer.initialize()
    sandbox = Sandbox(server, peer.make("create_sandbox"))
    peer.begin(1, "run_command", sandbox_id=sandbox.id, command="sleep 999", timeout_seconds=999)
    wait_until(sandbox.running_ids, "the command runs")
    peer.begin(2, "snapshot_sandbox", sandbox_id=sandbox.id)
    peer.begin(3, "fork_sandbox", sandbox_id=sandbox.id)
    peer.begin(4, "create_sandbox")
    wait_until(lambda: len(server.sandbox_ids()) > 1, "the create has begun")

    if how == "closes":
        peer.process.stdin.close()
    elif how == "terminates":
        peer.process.terminate()
    else:
        peer.process.stdout.close()

    assert peer.process.wait(scaled(PATIENCE)) == (-signal.SIGTERM if how == "terminates" else 0)
    stderr = peer.process.stderr.read().decode()
    assert not any(mark in stderr for mark in SANITIZER_MARKS), stderr
    wait_until(lambda: server.sandbox_ids() == server.snapshot_ids() == [], "all is deleted")


def test_server_deletes_the_sandbox_of_a_program_that_was_killed(launch, server):
    peer = Peer(launch, server.client_environment(), "--delete-after=2s")
    peer.initialize()
    peer.make("create_sandbox")

    peer.process.kill()

    wait_until(lambda: not server.sandbox_ids(), "the sandbox is deleted")


@pytest.mark.heavy
def test_unused_sandbox_is_suspended_and_wakes_for_the_next_call(launch, server):
    peer = Peer(launch, server.client_environment(), "--suspend-after=1s")
    peer.initialize()
    sandbox = Sandbox(server, peer.make("create_sandbox"))
    sandbox.wait_for_state("suspended")

    assert peer.make("run_command", sandbox_id=sandbox.id, command="exit 7") == "7"
    peer.leave()


def test_a_refused_token_ends_it_at_once(launch, server):
    peer = Peer(launch, server.client_environment() | {"SPACE_API_TOKEN": "wrong"})
    result = finish(peer.process)

    assert (result.returncode, result.stdout) == (6, b"") and "token" in result.stderr
