"""Bad requests get the documented error, naming the field, and change nothing."""

import json

import pytest

from harness.idle import ACCESS, policy
from harness.ids import unknown_id

CREATE = {"template": "seed:latest"}
BODY_LIMIT = 2 << 20


def entries(count, value):
    return {f"K{index}": value for index in range(count)}


BAD_IDLE_DURATIONS = [(422, 30), (422, "0s"), (422, "1.5s"), (422, "1h30m"), (400, "49711d")]

# Each row is a status, the place within the policy, and the policy.
BAD_POLICIES = [
    (422, "", "suspend"),
    (400, ".wake.on[0]", policy(wake=["traffic"])),
    (422, ".condition_sets.access_idle.kind", {"condition_sets": {"access_idle": {}}}),
    (400, ".stages[0].condition_set", policy((ACCESS, "1s", "stop")) | {"condition_sets": None}),
    (400, ".stages[0].action", policy((ACCESS, "1s", "kill"))),
    (400, ".stages[1].at", policy((ACCESS, "1m", "pause"), (ACCESS, "60s", "stop"))),
    (400, ".stages[1].action", policy((ACCESS, "1s", "stop"), (ACCESS, "2s", "pause"))),
    (400, ".stages", policy(*((ACCESS, f"{at}s", "none") for at in range(1, 102)))),
]

# Each row is a status, the field to be named, and the members that spoil a good body.
BAD_CREATES = [
    (422, "template", {"template": None}),
    (422, "template", {"template": 7}),
    (400, "template", {"template": ""}),
    (400, "template", {"template": ".."}),
    (400, "template", {"template": "../seed"}),
    (400, "template", {"template": "seed:"}),
    (400, "template", {"template": "seed:-x"}),
    (400, "template", {"template": "seed\0"}),
    (400, "template", {"template": "seed@sha256:abc"}),
    (400, "template", {"template": "a" * 256}),
    (422, "runtime", {"runtime": 1}),
    (400, "runtime", {"runtime": "gvisor"}),
    (400, "runtime", {"runtime": "ch"}),
    (422, "name", {"name": ["a"]}),
    (400, "name", {"name": "\xe9" * 129}),
    (422, "env", {"env": ["A=1"]}),
    (422, "env", {"env": {"A": 1}}),
    (400, "env", {"env": {"A": "\0"}}),
    (400, "env", {"env": {"K" * 129: ""}}),
    (400, "env", {"env": {"A": "v" * 8193}}),
    (400, "env", {"env": entries(257, "")}),
    (400, "env", {"env": entries(9, "v" * 8000)}),
    (422, "metadata", {"metadata": "a"}),
    (422, "metadata", {"metadata": {"a": 1.5}}),
    (422, "metadata", {"metadata": {"a": {}}}),
    (400, "metadata", {"metadata": {"a": "\0"}}),
    (400, "metadata", {"metadata": {"a": "v" * 1025}}),
    (400, "metadata", {"metadata": entries(65, 1)}),
    (400, "metadata", {"metadata": entries(17, "v" * 1000)}),
    (422, "resources", {"resources": 1}),
    (422, "resources.vcpu", {"resources": {"vcpu": "1"}}),
    (422, "resources.vcpu", {"resources": {"vcpu": 1.5}}),
    (400, "resources.vcpu", {"resources": {"vcpu": 0}}),
    (400, "resources.vcpu", {"resources": {"vcpu": 33}}),
    (400, "resources.vcpu", {"resources": {"vcpu": 2**32 + 1}}),
    (400, "resources.memory_mib", {"resources": {"memory_mib": 127}}),
    (400, "resources.memory_mib", {"resources": {"memory_mib": 8193}}),
    (400, "resources.disk_mib", {"resources": {"disk_mib": 0}}),
    (400, "resources.disk_mib", {"resources": {"disk_mib": 131073}}),
    (400, "snapshot_id", {"snapshot_id": unknown_id("snap")}),
    (422, "snapshot_id", {"template": None, "snapshot_id": 1}),
    (400, "snapshot_id", {"template": None, "snapshot_id": unknown_id("sbx")}),
    *((status, "idle_timeout", {"idle_timeout": bad}) for status, bad in BAD_IDLE_DURATIONS),
    (400, "idle_timeout", {"idle_timeout": "1s", "auto_lifecycle": {}}),
    (400, "idle_action", {"idle_action": "delete", "auto_lifecycle": {}}),
    (400, "idle_action", {"idle_action": "delete"}),
    (400, "idle_action", {"idle_timeout": "1s", "idle_action": "pause"}),
    (422, "idle_action", {"idle_timeout": "1s", "idle_action": 1}),
    *((status, f"auto_lifecycle{at}", {"auto_lifecycle": bad}) for status, at, bad in BAD_POLICIES),
]

# Ignoring these would let a client believe in a limit or a policy that is not there.
UNSUPPORTED_CREATES = [
    (400, "network_policy.version", {"network_policy": {"version": "v2"}}),
]

BAD_COMMANDS = [
    (422, "command", {"command": None}),
    (422, "command", {"command": "true"}),
    (400, "command", {"command": []}),
    (400, "command", {"command": ["a"] * 4097}),
    (400, "command", {"command": ["a" * 131072] * 2}),
    (400, "command[0]", {"command": [""]}),
    (400, "command[1]", {"command": ["echo", "a" * 131072]}),
    (422, "command[1]", {"command": ["echo", 1]}),
    (400, "command[1]", {"command": ["echo", "a\0b"]}),
    (422, "cwd", {"cwd": 1}),
    *((400, "cwd", {"cwd": bad}) for bad in ("", "/a\nb", "C:\\work", "//host", "/" + "a" * 4096)),
    *((400, "env", {"env": {bad: "x"}}) for bad in ("", "1A", "A=B", "A-B")),
    (422, "user", {"user": 0}),
    (422, "stdin", {"stdin": "yes"}),
    *((400, "pty", {"pty": {"cols": bad, "rows": 24}}) for bad in (0, 65536, "80", None)),
    *(
        (422, "timeout", {"timeout": bad})
        for bad in (30, "30", "0s", "-1s", "1 s", "1ms", "1e3s", "1h30m", "1234567890s")
    ),
]

BAD_UPDATES = [
    (422, "metadata", {"metadata": {"a": []}}),
    (400, "resources.vcpu", {"resources": {"vcpu": 0}}),
    (400, "resources.disk_mib", {"resources": {"disk_mib": 10240}}),
    (422, "network_policy.policy", {"network_policy": {"mode": "set"}}),
    (422, "auto_lifecycle", {"auto_lifecycle": "set"}),
    (422, "auto_lifecycle.mode", {"auto_lifecycle": policy()}),
    (400, "auto_lifecycle.mode", {"auto_lifecycle": {"mode": "unset"}}),
    (422, "auto_lifecycle.policy", {"auto_lifecycle": {"mode": "set"}}),
    (
        400,
        "auto_lifecycle.policy",
        {"auto_lifecycle": {"mode": "inherit_template_default", "policy": {}}},
    ),
    *(
        (status, f"auto_lifecycle.policy{at}", {"auto_lifecycle": {"mode": "set", "policy": bad}})
        for status, at, bad in BAD_POLICIES
    ),
]

BAD_ACTIONS = {
    ":set_timeout": [
        (422, "timeout", {}),
        *((status, "timeout", {"timeout": bad}) for status, bad in BAD_IDLE_DURATIONS),
    ],
    ":fork": [
        *((422, "count", {"count": bad}) for bad in ("2", 1.5)),
        *((400, "count", {"count": bad}) for bad in (0, -1, 257, 2**32 + 1)),
    ],
    ":rollback": [
        (422, "snapshot_name", {}),
        (422, "snapshot_name", {"snapshot_name": 1}),
        (400, "snapshot_name", {"snapshot_name": "a\0"}),
        (422, "auto_restart", {"snapshot_name": "a", "auto_restart": "yes"}),
    ],
    ":enable_snapshots": [
        *((status, "interval", {"interval": bad}) for status, bad in BAD_IDLE_DURATIONS),
        (400, "interval", {"interval": "366d"}),
        (422, "retain", {"retain": "1"}),
        *((400, "retain", {"retain": bad}) for bad in (0, -1, 1001, 2**32 + 1)),
    ],
    "/snapshots": [
        (422, "label", {"label": 1}),
        *((400, "label", {"label": bad}) for bad in ("", "a\n", "a" * 129, "snap_1", "checkpoint")),
    ],
}

BROKEN_JSON = {
    "empty": b"",
    "cut short": b'{"template": "seed',
    "trailing text": b'{"template": "seed"} x',
    "trailing comma": b'{"template": "seed",}',
    "not UTF-8": b'{"template": "seed", "name": "\xff"}',
    "lone surrogate": rb'{"template": "seed", "name": "\ud800"}',
    "raw NUL": b'{"template": "seed"}\0',
    "deep arrays": b"[" * 1_000_000,
    "deep objects": b'{"template": "seed", "a":' * 50_000 + b"1" + b"}" * 50_000,
}


def misjudged(api, path, good, rows, method="POST"):
    """The rows whose reply is not as they say, each with that reply."""
    wrong = []
    for status, field, members in rows:
        reply = api.request(method, path, good | members)
        got = (reply.status, reply.error.get("code"), reply.details.get("field"))
        if got != (status, "invalid_request", field) or reply.error["retryable"]:
            wrong.append((str(members)[:80], reply))
    return wrong


def test_bad_create_names_the_field(server):
    assert misjudged(server.api, "/v1/sandboxes", CREATE, BAD_CREATES) == []
    assert server.sandbox_ids() == []


def test_feature_that_is_missing_is_refused_and_not_ignored(server):
    assert misjudged(server.api, "/v1/sandboxes", CREATE, UNSUPPORTED_CREATES) == []


def test_bad_command_names_the_field(api, sandbox):
    assert misjudged(api, f"{sandbox.path}/commands", {"command": ["true"]}, BAD_COMMANDS) == []
    assert sandbox.output("echo ok") == "ok"


def test_bad_update_or_action_names_the_field_and_changes_nothing(api, sandbox):
    def everything():
        return sandbox.get(), api.get(f"{sandbox.path}/lifecycle-events").expect(200)

    before = everything()

    assert misjudged(api, sandbox.path, {"metadata": {"a": 1}}, BAD_UPDATES, "PATCH") == []
    for suffix, rows in BAD_ACTIONS.items():
        assert misjudged(api, sandbox.path + suffix, {}, rows) == []
        api.post(sandbox.path + suffix, b"{").expect_error(400, "invalid_request")
        reply = api.post(sandbox.path + suffix, {}, headers={"Content-Type": "text/plain"})
        reply.expect_error(415, "invalid_request")
    assert everything() == before


def test_bad_signal_is_refused(api, sandbox):
    command = sandbox.spawn(["sleep", "infinity"])
    rows = [(400, "signal", {"signal": bad}) for bad in (None, 0, 65, -9, "9", 9.5, 2**32 + 9)]

    assert misjudged(api, f"{command.path}:signal", {}, rows) == []
    for body in (b"{", b"[9]"):
        api.post(f"{command.path}:signal", body).expect_error(400, "invalid_request")
    assert sandbox.running_ids() == [command.id]


@pytest.mark.parametrize("name", BROKEN_JSON)
def test_broken_json_is_refused(server, name):
    server.api.post("/v1/sandboxes", BROKEN_JSON[name]).expect_error(400, "invalid_request")

    assert server.sandbox_ids() == []


def test_no_depth_of_json_overflows_a_threads_stack(api):
    for depth in (100, 500, 1000, 2000, 2046, 2047, 2048, 4000):
        for opening, closing in ((b"[", b"]"), (b'{"a":', b"}")):
            body = b'{"metadata": {"a": ' + opening * depth + b"1" + closing * depth + b"}}"
            assert api.post("/v1/sandboxes", body).status in (400, 422)


@pytest.mark.parametrize("body", [b"[]", b'"seed"', b"7", b"null", b"{}"])
def test_json_of_the_wrong_shape_is_refused(api, body):
    api.post("/v1/sandboxes", body).expect_error(422, "invalid_request")


def test_body_must_be_labelled_as_json(api):
    def post(label):
        return api.post("/v1/sandboxes", CREATE, headers={"Content-Type": label})

    for label in (None, "text/plain", "application/x-www-form-urlencoded"):
        post(label).expect_error(415, "invalid_request")
    post("application/json; charset=utf-8").expect(202)


def test_body_may_be_2_mib_and_no_more(api):
    body = json.dumps(CREATE).encode()

    api.post("/v1/sandboxes", body.ljust(BODY_LIMIT + 1)).expect_error(413, "invalid_request")
    api.post("/v1/sandboxes", body.ljust(BODY_LIMIT)).expect(202)


def test_wrong_method_is_refused_with_the_right_ones(api):
    reply = api.request("PUT", "/v1/sandboxes", CREATE).expect_error(405, "invalid_request")

    assert {"GET", "POST"} <= set(reply.headers["Allow"].replace(",", " ").split())


def test_unknown_action_is_refused(api, sandbox):
    for action in ("dance", "create", "delete", "inspect", "update", "snapshot", "PAUSE"):
        api.post(f"{sandbox.path}:{action}").expect_error(400, "invalid_request")
    assert sandbox.state == "running"


@pytest.mark.parametrize(
    ("method", "suffix", "body"),
    [
        ("GET", "", None),
        ("DELETE", "", None),
        ("POST", ":pause", None),
        ("POST", ":suspend", None),
        ("POST", ":wake", None),
        ("PATCH", "", {"metadata": {}}),
        ("POST", ":set_timeout", {"timeout": "1s"}),
        ("POST", ":fork", None),
        ("POST", ":checkpoint", None),
        ("POST", ":rollback", {"snapshot_name": "a"}),
        ("POST", ":enable_snapshots", None),
        ("POST", ":disable_snapshots", None),
        ("POST", "/snapshots", None),
        ("GET", "/snapshots", None),
        ("GET", f"/snapshots/{unknown_id('snap')}", None),
        ("GET", "/lifecycle-events", None),
        ("GET", "/stats", None),
        ("GET", "/metrics-stream", None),
        ("POST", f"/sessions/{unknown_id('proc')}:token", None),
        ("POST", "/commands", {"command": ["true"]}),
        ("GET", "/processes", None),
        ("GET", "/processes/p", None),
        ("POST", "/processes/p:kill", None),
        ("POST", "/processes/p:signal", {"signal": 9}),
    ],
)
def test_sandbox_id_that_is_malformed_or_unknown_is_refused(api, method, suffix, body):
    def call(sandbox_id):
        return api.request(method, f"/v1/sandboxes/{sandbox_id}{suffix}", body)

    call(unknown_id("sbx")).expect_error(404, "not_found")
    for bad in ("sbx_1", unknown_id("op"), unknown_id("sbx") + "0", "..%2F..%2Ftoken"):
        call(bad).expect_error(400, "invalid_request", field="sandbox_id")
    for undecodable in ("%ff", "%00", "%zz"):
        call(undecodable).expect_error(400, "invalid_request")


@pytest.mark.parametrize(
    ("method", "path", "prefix", "field"),
    [
        ("GET", "/v1/operations/{}", "op", "operation_id"),
        ("GET", "/v1/operations/{}/events", "op", "operation_id"),
        ("GET", "/v1/snapshots/{}", "snap", "snapshot_id"),
        ("DELETE", "/v1/snapshots/{}", "snap", "snapshot_id"),
    ],
)
def test_other_id_that_is_malformed_or_unknown_is_refused(api, method, path, prefix, field):
    api.request(method, path.format(unknown_id(prefix))).expect_error(404, "not_found")
    reply = api.request(method, path.format(unknown_id("sbx")))
    reply.expect_error(400, "invalid_request", field=field)


def test_process_id_that_is_malformed_unknown_or_another_sandboxs_is_refused(server, sandbox):
    elsewhere = server.create().spawn(["sleep", "infinity"])

    for process_id, status in (("1", 404), (elsewhere.id, 404), ("p" * 129, 400), ("%00", 400)):
        path = f"{sandbox.path}/processes/{process_id}"
        server.api.get(path).expect(status)
        server.api.post(f"{path}:kill").expect(status)
        server.api.post(f"{path}:signal", {"signal": 9}).expect(status)
    assert "state" not in elsewhere.get()
