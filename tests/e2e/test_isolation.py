"""Every route, with another organisation's key and with each wrong kind of token.

A route that has no row in ROUTES fails the first test. The tests run in order: the last ones use
up what the owner has.
"""

import contextlib
import fnmatch
import json
import os
import re
import sqlite3
import subprocess
from dataclasses import dataclass, field
from enum import Enum

import pytest

from harness import postgres, routes, templates
from harness.accounts import ADMIN, Organisation, managing_key
from harness.belongings import Belongings, add_secret, add_volume, made_up_names, policy_naming
from harness.client import Client, Reply
from harness.envd import Envd
from harness.server import Server
from harness.waiting import wait_until


class Kind(Enum):
    NAMES = "names something that has an owner"
    LISTS = "lists the caller's own"
    MAKES = "makes something of the caller's own"
    OPERATORS = "is for operators"
    REFUSED = "is refused to everyone"


@dataclass
class Row:
    """In `body`, `query` and `names`, <kind> stands for the id or the name of that thing.

    `status` is what a stranger gets. The owner's own request is made in order of `stage`: 0 while
    the sandbox runs, 1 when it has stopped, and from 2 those that remove things.
    """

    body: object = None
    query: str = ""
    kind: Kind = Kind.NAMES
    status: int = 404
    stage: int = 0
    for_admins: bool = False
    names: dict = field(default_factory=dict)


PARAMETERS = {
    "sandbox_id": "<sandbox>",
    "sandboxID": "<e2b_sandbox>",
    "snapshot_id": "<snapshot>",
    "session_id": "<process>",
    "process_id": "<process>",
    "operation_id": "<operation>",
    "credential_reference_id": "<secret>",
    "secretID": "<e2b_secret>",
    "volume_id": "<volume>",
    "volumeID": "<volume>",
    "name": "<template>",
    "templateID": "<template>",
    "alias": "<template>",
    "job_id": "<job>",
    "id": "<build>",
    "release_id": "<release>",
    "sha256": "<blob>",
    "hash": "<blob>",
    "org_id": "<org>",
    "user_id": "<user>",
    "key_id": "<key>",
    "port": "8000",
    "tag": "a",
}

SBX = "/v1/sandboxes/{sandbox_id}"
E2B = "/sandboxes/{sandboxID}"
TEMPLATE = ADMIN + "/templates/{name}"
ORG = ADMIN + "/orgs/{org_id}"
USER = ADMIN + "/users/{user_id}"
TICKETS = "/auth/v1/tickets"
FILE = {"path": "/tmp/f"}
WRITE = {"path": "/tmp/g", "data_base64": "eA=="}
TRUE = {"command": ["true"]}
LISTS, MAKES, OPERATORS = (Row(kind=each) for each in (Kind.LISTS, Kind.MAKES, Kind.OPERATORS))

# A key may have * in it only for routes that no tenant can call.
ROUTES = {
    "POST /v1/sandboxes": MAKES,
    "GET /v1/sandboxes": LISTS,
    f"GET {SBX}": Row(),
    f"PATCH {SBX}": Row({"metadata": {"a": "b"}}),
    f"DELETE {SBX}": Row(stage=3),
    **{f"POST {SBX}:{verb}": Row() for verb in ("wake", "resume", "restore", "start")},
    **{f"POST {SBX}:{verb}": Row(stage=1) for verb in ("pause", "suspend", "stop", "kill")},
    **{f"POST {SBX}:{verb}": Row({}, stage=1) for verb in ("fork", "checkpoint")},
    **{f"POST {SBX}:{verb}_snapshots": Row({}) for verb in ("enable", "disable")},
    f"POST {SBX}:set_timeout": Row({"timeout": "1h"}),
    f"POST {SBX}:rollback": Row({"snapshot_name": "<snapshot>"}, stage=2),
    **{f"GET {SBX}/{part}": Row() for part in ("network-policy", "lifecycle-events", "audit")},
    **{f"GET {SBX}/{part}": Row() for part in ("stats", "metrics-stream", "ports")},
    **{f"GET {SBX}/snapshots{one}": Row() for one in ("", "/{snapshot_id}")},
    **{f"GET {SBX}/processes{one}": Row() for one in ("", "/{process_id}")},
    **{f"GET {SBX}/sessions{one}": Row() for one in ("", "/{session_id}")},
    f"GET {SBX}/diff": Row(query="from=template", stage=1),
    f"POST {SBX}/snapshots": Row({}, stage=1),
    "GET /v1/snapshots": LISTS,
    "GET /v1/snapshots/{snapshot_id}": Row(),
    "DELETE /v1/snapshots/{snapshot_id}": Row(stage=3),
    "GET /v1/operations/{operation_id}": Row(),
    "GET /v1/operations/{operation_id}/events": Row(),
    **{f"POST {SBX}/{part}": Row(TRUE) for part in ("commands", "process-sessions")},
    **{f"POST {SBX}/{part}-sessions": Row({}) for part in ("terminal", "protocol")},
    f"POST {SBX}/port-sessions": Row({"port": 8000}),
    f"POST {SBX}/file-watch-sessions": Row({"path": "/tmp"}),
    f"POST {SBX}/sessions/{{session_id}}:token": Row(),
    f"DELETE {SBX}/sessions/{{session_id}}": Row(stage=2),
    f"POST {SBX}/processes/{{process_id}}:signal": Row({"signal": 18}),
    f"POST {SBX}/processes/{{process_id}}:kill": Row(stage=1),
    **{f"POST {SBX}/ports/{{port}}/{verb}": Row({}) for verb in ("open", "close")},
    f"POST {SBX}/files:stat": Row(FILE),
    f"POST {SBX}/files:list": Row({"path": "/tmp"}),
    f"POST {SBX}/files:read": Row(FILE | {"length": 9}),
    f"POST {SBX}/files:write": Row(WRITE),
    f"POST {SBX}/files:write_batch": Row({"entries": [WRITE]}),
    f"POST {SBX}/files:mkdir": Row({"path": "/tmp/d"}),
    f"POST {SBX}/files:remove": Row(FILE, stage=1),
    f"POST {SBX}/files:rename": Row({"old_path": "/tmp/f", "new_path": "/tmp/h"}, stage=1),
    **{
        f"POST {SBX}/files:{verb}": Row({}, stage=1)
        for verb in ("changes_enable", "changes_disable")
    },
    f"POST {SBX}/files:modified": Row({"window_seconds": 5}, stage=1),
    f"GET {SBX}/files": Row(query="path=/tmp/f"),
    f"PUT {SBX}/files": Row(b"x", "path=/tmp/g"),
    "POST /v1/credential-references": MAKES,
    "GET /v1/credential-references": LISTS,
    "PUT /v1/credential-references/{credential_reference_id}": Row({"value": "new"}),
    "DELETE /v1/credential-references/{credential_reference_id}": Row(stage=2),
    "POST /v1/volumes": MAKES,
    "GET /v1/volumes": LISTS,
    "GET /v1/volumes/{volume_id}": Row(),
    "DELETE /v1/volumes/{volume_id}": Row(stage=3),
    "GET /v1/templates": LISTS,
    "GET /v1/templates/{name}": Row(),
    f"POST {TICKETS}": MAKES,
    # The admin API
    f"GET {ADMIN}/blobs/{{sha256}}": Row(),
    f"PUT {ADMIN}/blobs/{{sha256}}": MAKES,
    f"POST {ADMIN}/templates": MAKES,
    f"GET {ADMIN}/templates": LISTS,
    f"GET {TEMPLATE}": Row(),
    f"PATCH {TEMPLATE}": Row({"description": "new"}),
    f"DELETE {TEMPLATE}": Row(stage=4),
    f"GET {TEMPLATE}/base-snapshot-policy": Row(),
    f"PATCH {TEMPLATE}/base-snapshot-policy": Row({"ensure_base_snapshot": False}),
    f"POST {TEMPLATE}/builds": MAKES,
    f"GET {TEMPLATE}/builds": Row(),
    f"GET {TEMPLATE}/builds/{{job_id}}": Row(),
    f"POST {TEMPLATE}/builds/{{job_id}}:cancel": Row(),
    f"GET {TEMPLATE}/builds/{{job_id}}/logs": Row(),
    f"DELETE {TEMPLATE}/tags/{{tag}}": Row(stage=2),
    f"GET {ADMIN}/template-releases": LISTS,
    f"PUT {ADMIN}/template-releases/{{release_id}}/tag": Row({"tag": "c"}),
    f"DELETE {ADMIN}/template-releases/{{release_id}}": Row(stage=3),
    f"* {ADMIN}/warm-pool*": OPERATORS,
    f"* {ADMIN}/node*": OPERATORS,
    f"POST {ADMIN}/drain": OPERATORS,
    f"POST {ADMIN}/orgs": OPERATORS,
    f"GET {ADMIN}/orgs": Row(kind=Kind.LISTS, for_admins=True),
    f"PATCH {ORG}": OPERATORS,
    f"DELETE {ORG}": OPERATORS,
    f"PUT {ORG}/limits": OPERATORS,
    **{
        f"GET {ORG}{part}": Row(for_admins=True)
        for part in ("", "/users", "/api-keys", "/limits", "/usage")
    },
    f"POST {ORG}/users": Row(
        {"email": "new@a.example", "display_name": "New", "role": "member"}, for_admins=True
    ),
    f"POST {ORG}/api-keys": Row({"name": "new"}, for_admins=True),
    f"DELETE {ORG}/api-keys/{{key_id}}": Row(stage=2, for_admins=True),
    f"GET {USER}": Row(for_admins=True),
    f"PATCH {USER}": Row({"display_name": "New"}, for_admins=True),
    f"PUT {USER}/role": Row({"role": "member"}, for_admins=True),
    f"DELETE {USER}": Row(stage=2, for_admins=True),
    # E2B's API
    **{f"POST {version}/sandboxes": MAKES for version in ("", "/v2")},
    **{f"GET {version}/sandboxes": LISTS for version in ("", "/v2")},
    **{f"POST {version}{E2B}/connect": Row({"timeout": 600}) for version in ("", "/v2")},
    **{f"GET {version}{E2B}/logs": Row() for version in ("", "/v2")},
    "GET /sandboxes/metrics": Row(kind=Kind.REFUSED),
    f"GET {E2B}": Row(),
    f"GET {E2B}/metrics": Row(),
    f"DELETE {E2B}": Row(stage=3, names={"sandboxID": "<e2b_spare_sandbox>"}),
    f"POST {E2B}/pause": Row({}, stage=1),
    f"POST {E2B}/timeout": Row({"timeout": 600}),
    f"POST {E2B}/refreshes": Row({}),
    f"PUT {E2B}/paused-retention": Row({"pausedRetentionSeconds": 600}),
    f"POST {E2B}/fork": Row({}, stage=1),
    f"POST {E2B}/snapshots": Row({}, stage=1),
    f"PUT {E2B}/network": Row({"allow_internet_access": False}, stage=1),
    "GET /snapshots": LISTS,
    "POST /secrets": MAKES,
    "GET /secrets": LISTS,
    "GET /secrets/{secretID}": Row(),
    "POST /secrets/{secretID}": Row({"value": "new"}),
    "DELETE /secrets/{secretID}": Row(stage=2),
    "POST /volumes": MAKES,
    "GET /volumes": LISTS,
    "GET /volumes/{volumeID}": Row(),
    "DELETE /volumes/{volumeID}": Row(stage=2, names={"volumeID": "<spare_volume>"}),
    **{f"GET {version}/templates": LISTS for version in ("", "/v2")},
    "POST /v3/templates": MAKES,
    "GET /templates/aliases/{alias}": Row(),
    "POST /templates/tags": Row({"target": "<template>:latest", "tags": ["d"]}),
    "DELETE /templates/tags": Row({"name": "<template>", "tags": ["b"]}, stage=2),
    "DELETE /templates/{templateID}": Row(stage=2, names={"templateID": "<spare_template>"}),
    "GET /v2/templates/{templateID}": Row(),
    "PATCH /v2/templates/{templateID}": Row({"public": False}),
    "GET /templates/{templateID}/tags": Row(),
    "GET /templates/{templateID}/files/{hash}": Row(),
    "GET /templates/{templateID}/builds": Row(),
    "GET /templates/{templateID}/builds/{id}/status": Row(),
    "POST /v2/templates/{templateID}/builds/{id}": Row(
        {"fromTemplate": "no-such-template"}, names={"id": "<reserved>"}
    ),
}

# Other ways to name the owner's things. <own> is a sandbox of the stranger's.
SEED = {"template": "seed"}
REFERENCES = [
    ("GET /v1/operations/<volume_operation>", Row()),
    ("GET /v1/operations/<volume_operation>/events", Row()),
    ("GET /v1/sandboxes/<deleted>/audit", Row()),
    ("GET /v1/sandboxes/<deleted>/lifecycle-events", Row()),
    ("POST /v1/sandboxes", Row({"snapshot_id": "<snapshot>"})),
    ("POST /v1/sandboxes", Row(SEED | {"network_policy": policy_naming("<secret>")})),
    *(
        ("POST /v1/sandboxes", Row(SEED | {"volume_mounts": [{"volume_id": each, "mount": "/v"}]}))
        for each in ("<volume>", "<volume_name>")
    ),
    (
        "PATCH /v1/sandboxes/<own>",
        Row({"network_policy": {"mode": "set", "policy": policy_naming("<secret>")}}),
    ),
    *(
        ("POST /v1/sandboxes/<own>:rollback", Row({"snapshot_name": each}))
        for each in ("<snapshot>", "<label>:default")
    ),
    ("GET /v1/sandboxes/<own>/diff", Row(query="from=<snapshot>")),
    ("GET /v1/sandboxes/<own>/snapshots/<snapshot>", Row()),
    ("GET /v1/sandboxes/<own>/sessions/<process>", Row()),
    ("DELETE /v1/sandboxes/<own>/sessions/<process>", Row()),
    ("POST /v1/sandboxes/<own>/sessions/<process>:token", Row()),
    (f"POST {ADMIN}/templates", Row({"name": "t", "network_policy": policy_naming("<secret>")})),
    *(
        ("POST /v2/sandboxes", Row({"templateID": each}))
        for each in ("<template>", "<label>", "<e2b_snapshot>")
    ),
    (
        "POST /v2/sandboxes",
        Row({"templateID": "seed", "volumeMounts": [{"name": "<volume_name>", "path": "/v"}]}),
    ),
    *((f"DELETE /templates/{each}", Row()) for each in ("<label>", "<e2b_snapshot>")),
    ("GET /secrets/<secret_name>", Row()),
    ("GET /snapshots", Row(query="name=<label>", status=200)),
    ("GET /snapshots", Row(query="name=<e2b_snapshot>", status=200)),
    ("GET /snapshots", Row(query="sandboxID=<e2b_sandbox>", status=200)),
    ("GET /v2/sandboxes", Row(query="metadata=mark%3D<mark>", status=200)),
]


@pytest.fixture(scope="module")
def installation(watchdog, _shared_server):
    with contextlib.closing(Server(watchdog.folder, "--ephemeral")) as server:
        yield server.copy_base(_shared_server).start()


@pytest.fixture(scope="module")
def owner(installation):
    made = Belongings(installation)
    template = f"{made.mark}-spare"
    made.api.post(f"{ADMIN}/templates", {"name": template}).expect(201)
    spare = made.e2b.post("/v2/sandboxes", {"templateID": "seed", "allow_internet_access": False})
    made.names |= {
        "mark": made.mark,
        "spare_template": template,
        "spare_volume": add_volume(made.api, "spare")["target_id"],
        "e2b_spare_sandbox": spare.expect(201)["sandboxID"],
    }
    return made


@pytest.fixture(scope="module")
def stranger(installation):
    made = Organisation(installation)
    made.sandbox = made.server.create()
    return made


@pytest.fixture(scope="module")
def table(installation):
    """Each route of the management listener that takes a key, and its row or None."""
    contract = installation.api.contract
    found = routes.documented(contract) + routes.documented(contract.admin)
    found += [f"POST {TICKETS}", *routes.e2b_tables()["control"]]
    patterns = [key for key in ROUTES if "*" in key]
    return {
        route: ROUTES.get(next((p for p in patterns if fnmatch.fnmatch(route, p)), route))
        for route in found
    }


def rows_of(table, kind):
    return [(route, row) for route, row in table.items() if row and row.kind == kind]


def fill(text, names):
    return re.sub(r"<(\w+)>", lambda found: names[found[1]], text)


def ask(client, route, row, names, token, headers=None):
    """A stream that is granted is left unread."""
    method, path = route.split()
    path = re.sub(r"{(\w+)}", lambda found: (PARAMETERS | row.names).get(found[1], "x"), path)
    path = fill(f"{path}?{row.query}".rstrip("?"), names)
    body = row.body
    if isinstance(body, bytes):
        headers = {"Content-Type": "application/octet-stream"}
    elif body is not None:
        body = json.loads(fill(json.dumps(body), names))

    connection, response = client.send(method, path, body, token=token, headers=headers)
    with contextlib.closing(connection), response:
        streams = response.headers.get_content_type() == "text/event-stream"
        return Reply(response.status, response.headers, b"" if streams else response.read())


def essence(reply, names):
    """Without what a reply repeats of its request."""
    text = re.sub(r"req_[\w-]+|expires=[^\"]+", "", reply.body.decode())
    for value in sorted(names.values(), key=len, reverse=True):
        text = text.replace(value, "*")
    return reply.status, re.sub(r"(sbx|build)_[\w*-]+", "*", text)


def query(server, sql):
    if url := server.env.get("DATABASE_URL"):
        return postgres.shared().query(sql, url)
    path = f"file:{server.data_dir}/berth.db?mode=ro"
    with contextlib.closing(sqlite3.connect(path, uri=True)) as database:
        return database.execute(sql).fetchall()


def records(server, organisation):
    """Down to the clocks that say when its sandboxes were last used."""
    tables = ("sandboxes", "snapshots", "credentials", "volumes", "templates", "template_releases")
    own = f"organisation = '{organisation.id}'"
    queries = [f"SELECT * FROM {each} WHERE {own}" for each in tables]
    queries.append(f"SELECT id FROM operations WHERE {own} AND kind != 'inspect'")
    return [sorted(map(str, query(server, each))) for each in queries]


def test_every_route_has_a_row_and_every_row_a_route(table):
    assert [route for route, row in table.items() if row is None] == []
    assert [key for key in ROUTES if "*" not in key and key not in table] == []
    assert routes.e2b_tables().keys() == {"control", "upload", "volume", "envd"}


@pytest.mark.parametrize("who", ["another tenant", "an operator"])
def test_another_organisations_things_are_as_if_they_never_were(
    installation, table, owner, stranger, who
):
    tries = rows_of(table, Kind.NAMES)
    if who == "an operator":
        token = managing_key(installation, "organization_admin")
        tries = [(route, row) for route, row in tries if not row.for_admins]
    else:
        token = stranger.token
        tries += REFERENCES

    real = owner.names | {"own": stranger.sandbox.id}
    false = made_up_names() | {"own": stranger.sandbox.id, "mark": "unmarked"}
    false |= {f"spare_{each}": false[each] for each in ("template", "volume")}
    false["e2b_spare_sandbox"] = false["e2b_sandbox"]
    before = records(installation, owner)

    wrong = []
    for route, row in tries:
        seen, unseen = (
            essence(ask(installation.api, route, row, names, token), names)
            for names in (real, false)
        )
        if seen != unseen or seen[0] != row.status:
            wrong.append((route, seen, unseen))
    assert not wrong, "\n".join(map(str, wrong))
    assert records(installation, owner) == before


def test_a_build_cannot_start_from_another_organisations_things(owner, stranger):
    def failure(origin, names):
        recipe = templates.recipe(json.loads(fill(json.dumps(origin), names)))
        reply = stranger.api.post(f"{ADMIN}/templates/copy/builds", {"recipe": recipe})
        if reply.status == 202:
            error = templates.Build(stranger.server, "copy", reply.json["job_id"]).fail()
            reply = Reply(reply.status, reply.headers, json.dumps(error).encode())
        return essence(reply, names)

    for origin in ("<template>", {"from_snapshot": {"snapshot_id": "<snapshot>"}}):
        assert failure(origin, owner.names) == failure(origin, made_up_names())


def test_lists_show_only_the_callers_own(installation, table, owner, stranger):
    for route, row in rows_of(table, Kind.LISTS):
        own, others = (
            ask(installation.api, route, row, {}, each.token) for each in (owner, stranger)
        )
        assert (own.status, others.status) == (200, 200), route
        assert owner.mark.encode() in own.body, route
        assert [each for each in owner.names.values() if each.encode() in others.body] == [], route


def test_names_and_idempotency_keys_are_each_organisations_own(owner, stranger):
    assert add_secret(stranger.api, owner.names["secret_name"]) != owner.names["secret"]
    taken = add_volume(stranger.api, owner.names["volume_name"])["target_id"]
    assert taken != owner.names["volume"]
    assert stranger.api.delete(f"/v1/volumes/{taken}").status == 202
    secret = Client(stranger.api.url, stranger.token).delete(
        f"/secrets/{owner.names['secret_name']}"
    )
    assert secret.status == 204
    assert owner.e2b.get(f"/secrets/{owner.names['secret_name']}").status == 200

    first, second, again = (
        each.api.post("/v1/volumes", {"size_gib": 1}, key="same").expect(202)["target_id"]
        for each in (owner, stranger, owner)
    )
    assert first == again != second


def test_no_route_takes_the_wrong_kind_of_token(installation, table, owner):
    def key(**fields):
        return owner.add_key(user_id=owner.admin["id"], **fields)

    revoked = key()
    assert owner.api.delete(f"{owner.path}/api-keys/{revoked['api_key']['id']}").status < 300
    native, e2b = (key(allowed_surfaces=[each])["secret"] for each in ("native", "ecw"))
    member = owner.add_key()["secret"]
    envd = Envd(owner.server, owner.names["e2b_sandbox"]).headers["X-Access-Token"]
    volume = owner.e2b.get(f"/volumes/{owner.names['volume']}").expect(200)["token"]

    ticket = owner.api.post(TICKETS).expect(201)["ticket"]

    wrong = []
    for route, row in table.items():
        is_native = route.split()[1].startswith(("/v1/", ADMIN, TICKETS))
        expected = dict.fromkeys([None, owner.command.token, revoked["secret"], envd, volume], 401)
        expected[ticket] = 401
        expected[e2b if is_native else native] = 403
        if row.for_admins or row.kind == Kind.OPERATORS:
            expected[member] = 403
        if row.kind == Kind.OPERATORS:
            expected[owner.token] = 403

        for token, status in expected.items():
            reply = ask(installation.api, route, row, owner.names, token)
            if reply.status != status:
                wrong.append((route, token, reply))
    assert not wrong, "\n".join(map(str, wrong))


def test_the_data_plane_takes_only_the_token_of_the_very_thing(installation, owner, stranger):
    strangers_e2b = Client(stranger.api.url, stranger.token)
    volume = strangers_e2b.post("/volumes", {"name": "own"}).expect(201)
    envd = Envd(stranger.server, stranger.sandbox.id).headers["X-Access-Token"]
    tokens = [None, installation.token, owner.token, stranger.token, envd, volume["token"]]
    tokens.append(stranger.sandbox.command(["true"]).token)

    tables = routes.e2b_tables()
    tables["envd"].remove("GET /health")
    sessions = routes.documented(installation.api.contract, on_data_plane=True)
    wrong = []
    for token in tokens:
        address = {"E2b-Sandbox-Id": owner.names["e2b_sandbox"], "X-Access-Token": token}
        for client, some, headers in [
            (installation.data_plane, sessions + tables["volume"], None),
            (installation.data_plane, tables["envd"], address),
            (installation.api, tables["upload"], None),
        ]:
            for route in some:
                row = Row(query="" if route in sessions else "path=/tmp/f")
                reply = ask(client, route, row, owner.names, token, headers)
                # SPACE's routes tell a token of another kind from a wrong one of theirs.
                is_misplaced = route in sessions and token and not token.startswith("dpt_")
                if reply.status != (400 if is_misplaced else 401):
                    wrong.append((route, token, reply))
    assert not wrong, "\n".join(map(str, wrong))


def test_the_owner_finds_what_strangers_do_not(installation, table, owner):
    lost = []
    for stage in range(5):
        if stage == 1:
            owner.sandbox.act("kill")
        for route, row in rows_of(table, Kind.NAMES):
            if row.stage == stage:
                reply = ask(installation.api, route, row, owner.names, owner.token)
                if reply.status in (401, 403, 404, 500) and b"no-such-template" not in reply.body:
                    lost.append((route, reply))
    assert not lost, "\n".join(map(str, lost))


def files_with(folder, words):
    """Of the large files, which are disks and memory, only the names are looked at."""
    found = []
    for parent, folders, files in os.walk(folder):
        found += [name for name in folders + files if any(word in name for word in words)]
        small = [
            path
            for name in files
            if os.path.isfile(path := f"{parent}/{name}")
            and (name.startswith("berth.db") or os.path.getsize(path) < 1 << 20)
        ]
        if small:
            command = ["grep", "-lsF", "-e", "\n".join(words), *small]
            found += subprocess.run(command, capture_output=True, check=False).stdout.split()
    return found


def tables_with(server, words):
    listing = "SELECT name FROM sqlite_schema WHERE type = 'table'"
    if "DATABASE_URL" in server.env:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    contents = {
        name: str(query(server, f"SELECT * FROM {name}")) for (name,) in query(server, listing)
    }
    return [name for name, text in contents.items() if any(word in text for word in words)]


@pytest.mark.parametrize("crashes", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_nothing_is_left_of_a_deleted_organisation(installation, stranger, crashes):
    doomed = Belongings(installation)
    installation.api.request("PUT", f"{doomed.path}/limits", {"quotas": {"sandboxes": 9}}).expect(
        200
    )
    if crashes:
        mounts = [{"volume_id": doomed.names["volume"], "mount": "/v"}]
        doomed.server.create(volume_mounts=mounts).act("suspend")
    doomed.sandbox.begin("fork", count=1)
    words = [doomed.mark, doomed.id.replace("-", "")]
    words += [value for kind, value in doomed.names.items() if kind != "digest"]
    assert len(files_with(installation.data_dir, words)) >= 3
    assert len(tables_with(installation, words)) > 15
    kept = records(installation, stranger)

    doomed.delete()
    if crashes:
        installation.kill()
        installation.start()

    wait_until(lambda: installation.api.get(doomed.path).status == 404, "it has been erased")
    assert tables_with(installation, words) == []
    wait_until(lambda: not files_with(installation.data_dir, words), "no file tells of it")
    assert [len(each) for each in records(installation, stranger)] == [len(each) for each in kept]
