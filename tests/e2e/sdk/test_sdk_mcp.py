"""The tools of `berth mcp`, through the official client."""

import base64
import contextlib
import os
import re
import tempfile

import jsonschema
import pytest
from anyio.from_thread import start_blocking_portal

from harness.sandbox import Sandbox
from harness.server import BERTH
from harness.waiting import PATIENCE, scaled, wait_until

OUTPUT_MAX = 1000
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8


class Model:
    """Calls tools as a model would, and gets the text of each block of the result."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def begin(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert not result.is_error, result
        return [block.text for block in result.content]

    def fails(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert result.is_error, result
        return "\n".join(block.text for block in result.content)

    def make(self, tool, **arguments):
        """Returns the ids that it is given."""
        return re.findall(r"^\w+_id: (\S+)", "\n".join(self(tool, **arguments)), re.M)


@contextlib.contextmanager
def connected(server, *flags, mode="auto"):
    # It takes a second to import, which only the worker that runs these tests should pay.
    from mcp import Client, StdioServerParameters, stdio_client

    environment = os.environ | server.client_environment()
    program = StdioServerParameters(command=str(BERTH), args=["mcp", *flags], env=environment)
    with tempfile.TemporaryFile("w+") as log, start_blocking_portal() as portal:
        client = Client(
            stdio_client(program, errlog=log), mode=mode, read_timeout_seconds=scaled(PATIENCE)
        )
        with portal.wrap_async_context_manager(client):
            yield Model(portal, client)
        log.seek(0)
        assert log.read() == ""


@pytest.fixture(scope="module")
def model(enclosed):
    flags = ["--allow=a.test", "--env=SET_BY=operator", f"--max-output={OUTPUT_MAX}"]
    with connected(enclosed, *flags, "--max-sandboxes=2", "--max-snapshots=1") as started:
        yield started


@pytest.fixture(scope="module")
def box(model):
    """The argument that names the sandbox which these tests share."""
    return {"sandbox_id": model.make("create_sandbox")[0]}


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_client_finds_the_tools_with_and_without_a_handshake(enclosed, mode, revision):
    with connected(enclosed, mode=mode) as model:
        tools = model.portal.call(model.client.list_tools).tools

        assert model.client.protocol_version == revision
        assert model.client.server_info.name == "berth"
        assert "You have: none" in model.fails("delete_sandbox", sandbox_id="mine")

    assert len(tools) == 10
    assert {each.name for each in tools if each.annotations.read_only_hint} == {
        "read_file",
        "list_files",
    }
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)


def test_command_gives_its_exit_code_and_each_stream(model, box):
    script = r"[[ -d . ]] && echo $SET_BY $PWD; printf 'a\0\377€' >&2; exit 3"

    assert model("run_command", **box, command=script, cwd="/etc") == [
        "exit code: 3",
        "stdout:\noperator /etc\n",
        "stderr (bytes that are not UTF-8, shown as U+FFFD: 1):\na\0\ufffd€",
    ]
    assert "/missing" in model.fails("run_command", **box, command="true", cwd="/missing")


def test_long_output_keeps_its_ends_and_says_what_was_cut(model, box):
    whole = "".join(f"{number}\n" for number in range(1, 50_001))
    cut, half = len(whole) - OUTPUT_MAX, OUTPUT_MAX // 2

    assert model("run_command", **box, command="seq 50000")[1] == (
        f"stdout ({cut} of {len(whole)} bytes cut from the middle):\n"
        f"{whole[:half]}\n[... {cut} bytes cut ...]\n{whole[-half:]}"
    )


def test_timeout_is_an_error_that_has_the_output_so_far(model, box):
    seconds = round(scaled(2))

    text = model.fails("run_command", **box, command="echo up; sleep 999", timeout_seconds=seconds)

    assert f"killed after {seconds} s" in text
    assert text.endswith("stdout:\nup\n")


def test_cancelled_command_is_killed_and_other_calls_pass_it(model, box, enclosed):
    sandbox = Sandbox(enclosed, box["sandbox_id"])
    call = model.begin("run_command", **box, command="sleep 999", timeout_seconds=999)
    wait_until(sandbox.running_ids, "the command runs")
    assert model("write_file", **box, path="meanwhile", content="") == ["bytes written: 0"]

    call.cancel()

    wait_until(lambda: not sandbox.running_ids(), "the command is killed")


def test_long_file_is_read_in_parts_that_split_no_character(model, box):
    model("write_file", **box, path="new/text", content="€" * 400)
    model("write_file", **box, path="new/text", content="\0end", append=True)

    assert model("read_file", **box, path="new/text") == [
        "€" * 333,
        "[Cut after 999 bytes. The file goes on at offset 999.]",
    ]
    assert model("read_file", **box, path="~/new/text", offset=999) == ["€" * 67 + "\0end"]
    assert "no bytes from offset 5000" in model("read_file", **box, path="new/text", offset=5000)[0]


def test_binary_file_is_an_image_or_base64_or_marked_text(model, box):
    encoded = base64.b64encode(PNG).decode()
    model("write_file", **box, path="chart", content=encoded, encoding="base64")

    (image,) = model.begin("read_file", **box, path="chart").result().content
    assert (image.mime_type, image.data) == ("image/png", encoded)
    assert model("read_file", **box, path="chart", encoding="base64")[0] == encoded[:OUTPUT_MAX]
    text, remark, _ = model("read_file", **box, path="chart", encoding="utf-8")
    assert text.startswith("\ufffdPNG")
    assert "not UTF-8" in remark


def test_listing_has_a_line_for_each_entry_and_says_what_was_cut(model, box):
    model("write_file", **box, path="/tmp/tree/sub/a\nb", content="12345")

    lines = model("list_files", **box, path="/tmp/tree", depth=2)[0].splitlines()
    assert [line.split()[::2] for line in lines] == [
        ["directory", "/tmp/tree/sub"],
        ["file", "/tmp/tree/sub/a?b"],
    ]
    assert " /home/user/.bashrc\n" in model("list_files", **box)[0]

    text, remark = model("list_files", **box, path="/usr/bin")
    assert len(text) <= OUTPUT_MAX
    assert remark.startswith(f"[Cut after {len(text.splitlines())} of ")


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("run_command", {}, "command is required"),
        ("run_command", {"command": ["ls"]}, "command must be a string"),
        ("run_command", {"command": "a\0b"}, "must not have a NUL"),
        ("run_command", {"command": "ls", "timeout_seconds": 1.5}, "integer from 1 to 3600"),
        ("run_command", {"command": "ls", "user": "root"}, 'has no argument "user"'),
        ("read_file", {"path": "missing"}, "missing"),
        ("read_file", {"path": "a", "offset": 1e300}, "offset must be an integer"),
        ("read_file", {"path": "a", "encoding": "hex"}, '"utf-8" or "base64"'),
        ("write_file", {"path": "a", "content": "?", "encoding": "base64"}, "must be base64"),
        ("write_file", {"path": "a", "content": "", "append": "yes"}, "true or false"),
        ("write_file", {"path": "/etc/passwd", "content": ""}, "Permission denied"),
        ("rollback_sandbox", {"snapshot_id": "checkpoint"}, "you have no snapshot"),
        ("fork_sandbox", {"count": 2}, "limit of 2 sandboxes"),
    ],
)
def test_bad_call_is_a_result_that_gives_the_reason(model, box, tool, arguments, reason):
    assert reason in model.fails(tool, **box, **arguments)


def test_network_is_the_operators_to_choose(model, box, world):
    for wider in ({"network_policy": {"egress": {"default_action": "allow"}}}, {"template": "x"}):
        assert "has no argument" in model.fails("create_sandbox", **wider)

    model("run_command", **box, command="curl -s http://a.test/ http://b.test/")

    assert world.requests("a.test")
    assert not world.requests("b.test")


def test_what_another_client_made_is_out_of_reach(box, enclosed):
    with connected(enclosed) as stranger:
        assert "you have no sandbox" in stranger.fails("run_command", **box, command="true")
        assert "you have no sandbox" in stranger.fails("delete_sandbox", **box)

    assert Sandbox(enclosed, box["sandbox_id"]).state == "running"


def test_snapshot_fork_rollback_and_delete(model, box, enclosed):
    model("write_file", **box, path="state", content="before")
    (snapshot,) = model.make("snapshot_sandbox", **box)
    assert snapshot in model.fails("snapshot_sandbox", **box)
    model("write_file", **box, path="state", content="after")
    (child,) = model.make("fork_sandbox", **box)
    assert child in model.fails("create_sandbox")

    model("rollback_sandbox", **box, snapshot_id=snapshot)

    assert model("read_file", **box, path="state") == ["before"]
    assert model("read_file", sandbox_id=child, path="state") == ["after"]
    assert "no snapshot" in model.fails("rollback_sandbox", sandbox_id=child, snapshot_id=snapshot)

    model("delete_snapshot", snapshot_id=snapshot)
    model.make("snapshot_sandbox", sandbox_id=child)
    model("delete_sandbox", sandbox_id=child)

    assert "you have no sandbox" in model.fails("list_files", sandbox_id=child)
    assert enclosed.snapshot_ids() == []
    wait_until(lambda: child not in enclosed.sandbox_ids(), "the child is deleted")


@pytest.mark.heavy
def test_shell_is_sh_where_there_is_no_bash(enclosed):
    with connected(enclosed) as model:
        box = {"sandbox_id": model.make("create_sandbox")[0]}
        assert "ran out of memory" in model.fails("run_command", **box, command="tail /dev/zero")
        model("run_command", **box, command="sudo rm /bin/bash")

        assert model("run_command", **box, command="echo $0") == ["exit code: 0", "stdout:\nsh\n"]

    wait_until(lambda: box["sandbox_id"] not in enclosed.sandbox_ids(), "the sandbox is deleted")
