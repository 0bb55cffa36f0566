"""Organisations, users, logins, keys and rate limits. None of these starts a VM."""

import contextlib
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.accounts import ADMIN, MANAGING, PASSWORD, Organisation, client_with
from harness.contract import Contract
from harness.program import Terminal, finish
from harness.waiting import wait_until

ABSENT = "01900000-0000-7000-8000-00000000dead"
DAY_MS = 24 * 3600 * 1000
USAGE, NO_SUCH_THING, WRONG_STATE, NO_SERVER = 2, 3, 4, 6


@pytest.fixture
def new_org(server):
    server.api.contract.auth = Contract(server.api.get("/auth/openapi.json").expect(200))
    made = []
    yield lambda **fields: made.append(Organisation(server, **fields)) or made[-1]
    for each in made:
        assert server.api.delete(each.path).status in (202, 404)


@pytest.fixture
def org(new_org):
    return new_org()


def refusal(reply, status):
    return reply.expect(status)["error"]


def raw(api, method, path, body=None, **options):
    """For a refusal with Retry-After whose body is not the management API's."""
    connection, response = api.send(method, path, body, **options)
    with contextlib.closing(connection):
        return response.status, response.headers["Retry-After"], json.loads(response.read())


def try_login(server, email, password=PASSWORD, token=None):
    return server.api.post("/auth/v1/sessions", {"email": email, "password": password}, token=token)


def login(server, user, password=PASSWORD):
    return client_with(server, try_login(server, user["email"], password).expect(200)["token"])


def works(client):
    status = client.get("/v1/sandboxes").status
    assert status in (200, 401)
    return status == 200


def e2b_list(server, token):
    return raw(server.api, "GET", "/v2/sandboxes", token=None, headers={"X-API-Key": token})


# ---- Organisations ----


def test_an_organisation_keeps_what_it_is_given_and_null_clears_it(api, new_org, org):
    looks = {"theme_primary": "#1A2b3c", "logo_url": "https://example.com/a.png?b='c'"}
    child = new_org(name="Zoë's; --", parent_id=org.id, **looks)
    assert (looks | {"name": "Zoë's; --"}).items() <= api.get(child.path).expect(200).items()
    assert [each["id"] for each in api.get(f"{ADMIN}/orgs?slug={org.slug}").json] == [org.id]
    assert "ancestor" in refusal(api.request("PATCH", org.path, {"parent_id": child.id}), 400)
    assert "already" in refusal(api.request("PATCH", org.path, {"slug": child.slug}), 409)
    refusal(org.api.get(child.path), 404)

    changed = api.request("PATCH", child.path, {"logo_url": None, "name": "New"}).expect(200)
    assert (changed["logo_url"], changed["name"]) == (None, "New")
    assert (changed["theme_primary"], changed["parent_id"]) == ("#1A2b3c", org.id)
    org.delete()
    assert api.get(child.path).json["parent_id"] is None


def test_a_bad_body_is_refused_by_the_name_of_its_field(api, org):
    good = {
        f"{ADMIN}/orgs": {"name": "A", "slug": "a"},
        f"{org.path}/users": {"email": "a@b", "display_name": "A", "role": "member"},
        f"{org.path}/api-keys": {"name": "A"},
    }
    orgs, users, keys = good
    for path, field, value, status in [
        (orgs, "name", None, 422),
        (orgs, "name", "a\nb", 400),
        (orgs, "slug", "Big", 400),
        (orgs, "slug", ABSENT, 400),
        (orgs, "parent_id", ABSENT, 400),
        (orgs, "theme_secondary", "red", 400),
        (orgs, "logo_url", "javascript:alert(1)", 400),
        (orgs, "rate_limit", {"requests_per_second": 0}, 400),
        (orgs, "rate_limit", {"burst": 5}, 422),
        (orgs, "byok_enabled", True, 400),
        (users, "email", "nobody", 400),
        (users, "role", "root", 400),
        (users, "password", "short", 400),
        (users, "password", "long enough\0", 400),
        (keys, "name", "k" * 129, 400),
        (keys, "allowed_surfaces", [], 400),
        (keys, "allowed_surfaces", ["web"], 400),
        (keys, "user_id", "me", 400),
    ]:
        assert field in refusal(api.post(path, good[path] | {field: value}), status)

    taken = {"email": org.admin["email"].upper()}
    assert "already" in refusal(api.post(users, good[users] | taken), 409)
    assert PASSWORD not in refusal(api.post(users, f'{{"password" "{PASSWORD}"'.encode()), 400)


def test_deleting_an_organisation_ends_its_keys_and_logins_at_once(api, org, server):
    user = org.add_user(password=PASSWORD)
    session = login(server, user)
    assert org.delete()["state"] == "deleting"

    assert not works(session)
    assert not works(org.api)
    refusal(try_login(server, user["email"]), 401)
    refusal(api.get(f"{ADMIN}/users/{user['id']}"), 404)
    assert api.post(f"{org.path}/api-keys", {"name": "late"}).status in (404, 409)
    assert "cannot be deleted" in refusal(api.delete(f"{ADMIN}/orgs/{MANAGING}"), 409)


# ---- Roles and keys ----


def test_each_role_reaches_its_own_routes(new_org, org):
    member, other = org.member(), new_org()
    for path, as_member, as_admin in [
        (f"{ADMIN}/templates", 200, 200),
        (f"{ADMIN}/warm-pools", 403, 403),
        (f"{ADMIN}/orgs", 403, 200),
        (f"{org.path}/users", 403, 200),
        (f"{org.path}/api-keys", 403, 200),
        (f"{ADMIN}/users/{org.admin['id']}", 403, 200),
        (f"{other.path}/users", 404, 404),
        (f"{other.path}/api-keys", 404, 404),
        (f"{ADMIN}/users/{other.admin['id']}", 403, 404),
    ]:
        assert (member.get(path).status, org.api.get(path).status) == (as_member, as_admin), path

    assert [each["id"] for each in org.api.get(f"{ADMIN}/orgs").json] == [org.id]
    assert org.api.get(f"{ADMIN}/orgs?slug={other.slug}").json == []
    assert "operator" in refusal(org.api.request("PATCH", org.path, {"rate_limit": None}), 403)
    refusal(org.api.post(f"{ADMIN}/orgs", {"name": "A", "slug": "a"}), 403)
    refusal(org.api.get(f"{ADMIN}/orgs", token=None), 401)

    theirs = other.add_key()["api_key"]["id"]
    refusal(org.api.delete(f"{org.path}/api-keys/{theirs}"), 404)
    refusal(org.api.delete(f"{ADMIN}/users/{other.admin['id']}"), 404)
    borrowed = {"name": "theirs", "user_id": other.admin["id"]}
    refusal(org.api.post(f"{org.path}/api-keys", borrowed), 404)


def test_a_key_of_the_managing_organisation_without_a_user_is_no_operator(api, server):
    made = api.post(f"{ADMIN}/orgs/{MANAGING}/api-keys", {"name": "ci"}).expect(201)
    assert api.get("/auth/v1/me").json["is_operator"]
    refusal(client_with(server, made["secret"]).get(f"{ADMIN}/orgs"), 403)
    assert api.delete(f"{ADMIN}/orgs/{MANAGING}/api-keys/{made['api_key']['id']}").status == 204


def test_a_key_follows_its_users_role_and_ends_with_the_user(api, org, server):
    user = org.add_user("organization_admin", password=PASSWORD)
    path = f"{ADMIN}/users/{user['id']}"
    key, session = org.member(user_id=user["id"]), login(server, user)
    key.get(path).expect(200)

    org.api.request("PUT", f"{path}/role", {"role": "member"}).expect(200)
    for client in (key, session):
        refusal(client.request("PUT", f"{path}/role", {"role": "organization_admin"}), 403)
        assert works(client)

    assert org.api.delete(path).status == 204
    assert not works(key)
    assert not works(session)
    assert works(org.api)


def test_a_key_shows_its_use_and_stops_on_both_apis_when_revoked(org, server):
    made = org.api.post(f"{org.path}/api-keys", {"name": "ci"}).expect(201)
    key, client = made["api_key"], client_with(server, made["secret"])
    assert (key["created_by_email"], key["last_used_at"]) == (org.admin["email"], None)

    def listed(query=""):
        keys = org.api.get(f"{org.path}/api-keys{query}").expect(200)
        return next((each for each in keys if each["id"] == key["id"]), None)

    assert works(client)
    first_use = listed()["last_used_at"]
    assert e2b_list(server, "e2b_" + made["secret"])[0] == 200
    assert listed()["last_used_at"] == first_use is not None

    assert org.api.delete(f"{org.path}/api-keys/{key['id']}").status == 204
    assert "revoked" in client.get("/v1/sandboxes").expect(401)["message"]
    assert e2b_list(server, made["secret"])[0] == 401
    assert listed() is None
    assert listed("?include_revoked=true")["revoked_at"]


def test_a_key_is_good_only_for_its_surfaces(org, server):
    native = org.member(allowed_surfaces=["native"], user_id=org.admin["id"])
    ecw = org.member(allowed_surfaces=["ecw"], user_id=org.admin["id"])
    assert works(native)
    assert e2b_list(server, ecw.token)[0] == 200
    assert e2b_list(server, native.token)[0] == 403
    assert "allowed_surfaces" in ecw.get("/v1/sandboxes").expect(403)["message"]
    refusal(ecw.get(org.path), 403)

    wider = {"name": "wider", "allowed_surfaces": ["ecw"]}
    refusal(native.post(f"{org.path}/api-keys", wider), 403)
    assert "attach token" in refusal(native.get(org.path, token="dpt_" + "0" * 64), 401)


def test_a_rate_limit_covers_both_apis_and_only_its_organisation(api, new_org, org, server):
    other = new_org()
    limit = {"rate_limit": {"requests_per_second": 1, "burst": 3}}
    api.request("PATCH", org.path, limit).expect(200)
    assert all(works(org.api) for _ in range(3))

    def refused():
        reply = org.api.get("/v1/sandboxes")
        return reply.status != 200 and reply

    reply = wait_until(refused, "a request is refused").expect_error(429, "rate_limited")
    assert reply.headers["Retry-After"] == "1"
    wait_until(lambda: e2b_list(server, org.token)[:2] == (429, "1"), "E2B's API refuses too")
    assert all(works(other.api) for _ in range(5))

    api.request("PATCH", org.path, {"rate_limit": None}).expect(200)
    assert all(works(org.api) for _ in range(5))


# ---- Logins ----


def test_a_login_lasts_until_it_is_ended(org, server):
    user = org.add_user(password=PASSWORD)
    answer = try_login(server, user["email"].upper()).expect(200)
    assert (answer["user"], answer["org"]["id"]) == (user, org.id)

    session = client_with(server, answer["token"])
    me = session.get("/auth/v1/me").expect(200)
    assert (me["user"], me["role"], me["is_operator"]) == (user, "member", False)
    assert session.delete("/auth/v1/session").status == 204
    refusal(session.get("/auth/v1/me"), 401)
    assert "revoked" in refusal(org.api.delete("/auth/v1/session"), 400)


def test_a_wrong_address_a_wrong_password_and_no_password_are_refused_alike(org, server):
    user = org.add_user(password=PASSWORD)
    attempts = [(user["email"], "wrong"), ("no@one", PASSWORD), (org.admin["email"], "")]
    assert len({refusal(try_login(server, *each), 401) for each in attempts}) == 1


def test_a_new_password_ends_the_other_logins(org, server):
    user = org.add_user(password=PASSWORD)
    own, other = login(server, user), login(server, user)
    change = {"current_password": "wrong", "password": "another password"}
    refusal(own.request("PUT", "/auth/v1/password", change), 403)
    assert works(other)

    change["current_password"] = PASSWORD
    assert own.request("PUT", "/auth/v1/password", change).status == 204
    assert (works(own), works(other)) == (True, False)
    refusal(try_login(server, user["email"]), 401)

    org.api.request("PATCH", f"{ADMIN}/users/{user['id']}", {"password": PASSWORD}).expect(200)
    assert not works(own)
    assert works(login(server, user))


def test_failed_logins_are_throttled_without_locking_out_the_user(org, server):
    user = org.add_user(password=PASSWORD)
    session = login(server, user)

    def attempt(password):
        body = {"email": user["email"], "password": password}
        return raw(server.api, "POST", "/auth/v1/sessions", body, token=None)

    with ThreadPoolExecutor(4) as pool:
        statuses = [each[0] for each in pool.map(attempt, ["wrong"] * 14)]
    assert sorted(statuses) == [401] * 10 + [429] * 4
    status, retry_after, body = attempt(PASSWORD)
    assert status == 429
    assert f"in {retry_after} s" in body["error"]

    try_login(server, user["email"], token=session.token).expect(200)
    assert attempt(PASSWORD)[0] == 429
    org.api.request("PATCH", f"{ADMIN}/users/{user['id']}", {"password": PASSWORD}).expect(200)
    assert attempt(PASSWORD)[0] == 200


# ---- The admin token ----


def test_root_has_no_password_and_a_new_admin_token_ends_only_the_old(warm_server):
    server = warm_server().start(ready=False)
    (root,) = server.api.get(f"{ADMIN}/orgs/{MANAGING}/users").expect(200)
    assert (root["email"], root["password_login_configured"]) == ("root@local", False)
    server.api.request("PATCH", f"{ADMIN}/users/{root['id']}", {"password": PASSWORD}).expect(200)
    old, key = server.token, Organisation(server).token
    lasting, expiring = login(server, root).token, login(server, root).token
    server.stop()

    stored = b"".join(path.read_bytes() for path in server.data_dir.glob("*.db*"))
    assert b"$argon2id$" in stored
    for secret in (old, key, lasting, PASSWORD):
        assert secret.encode() not in stored
        assert secret not in server.log

    with contextlib.closing(sqlite3.connect(next(server.data_dir.glob("*.db")))) as store, store:
        (last,) = store.execute("SELECT max(expires_at) FROM logins").fetchone()
        assert 6.9 * DAY_MS < last - 1000 * time.time() <= 7 * DAY_MS
        store.execute("UPDATE logins SET expires_at = 1 WHERE expires_at = ?", [last])

    given = server.folder / "given"
    given.write_bytes(b"\xef\xbb\xbf" + b"7" * 64 + b"\r\n")
    given.chmod(0o400)
    server.flags += ["--token-file", given]
    server.start(ready=False)
    tokens = (old, "7" * 64, key, lasting, expiring)
    assert [works(client_with(server, each)) for each in tokens] == [False, True, True, True, False]
    assert server.api.get("/auth/v1/me", token=lasting).json["is_operator"]
    server.stop()

    given.unlink()
    given.symlink_to(server.data_dir / "keys/installation.key")
    server.launch()
    assert server.wait() != 0
    assert "holds the installation's key" in server.log.splitlines()[-1]

    given.unlink()
    server.launch()
    assert server.wait() == 1
    assert "--token-file" in server.log.splitlines()[-1]
    assert not given.exists()


# ---- The command line ----


def test_the_verbs_take_an_organisation_from_start_to_end(launch, scratch, server):
    def terminal(token):
        return Terminal(launch, server.client_environment() | {"SPACE_API_TOKEN": token})

    def listed(cli, *words):
        return json.loads(cli("admin", *words, "--json"))

    operator = terminal(server.token)
    (scratch / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    password = ("--password-file", scratch / "password")
    org_id = operator("admin", "org", "create", "acme", "--display-name", "Acme")
    assert "already" in operator.fails(WRONG_STATE, "admin", "org", "create", "acme")
    assert "Acme" in operator("admin", "org", "ls")
    role = ("--role", "organization_admin")
    operator("admin", "user", "create", "ada@acme.example", "--org", "acme", *role, *password)

    (scratch / "padded").write_text(f"{PASSWORD}\n  \n")
    padded = ("admin", "user", "update", "root@local", "--password-file", scratch / "padded")
    assert "one line" in operator.fails(USAGE, *padded)

    stranger = Terminal(launch, server.client_environment() | {"SPACE_API_TOKEN": ""})
    ada = terminal(stranger("admin", "login", "Ada@acme.example", *password))
    assert listed(ada, "whoami")["org"]["id"] == org_id
    ada("admin", "user", "create", "bob@acme.example")
    ada("admin", "user", "update", "BOB@acme.example", *role)
    assert {each["role"] for each in listed(ada, "user", "ls")} == {"organization_admin"}
    assert "root" in ada.fails(NO_SUCH_THING, "admin", "user", "ls", "--org", "root")

    bob = terminal(ada("admin", "key", "create", "ci", "bob@acme.example", "--surface", "native"))
    assert "bob@acme.example" in bob("admin", "whoami")
    ada("admin", "key", "revoke", "ci")
    assert "revoked" in bob.fails(NO_SERVER, "admin", "whoami")
    assert (listed(ada, "key", "ls"), len(listed(ada, "key", "ls", "--all"))) == ([], 1)
    ada("admin", "user", "rm", "bob@acme.example")

    operator("admin", "org", "limit", "acme", "500", "900")
    assert listed(ada, "org", "ls")[0]["rate_limit"] == {"requests_per_second": 500, "burst": 900}
    assert "RATE" in operator.fails(USAGE, "admin", "org", "limit", "acme", "fast")
    assert "--role" in ada.fails(USAGE, "admin", "key", "create", "ci", *role)
    operator("admin", "org", "rename", "acme", "apex")

    (scratch / "new").write_text("another password\n")
    with (scratch / "password").open() as current:
        words = ("admin", "password", "--password-file", scratch / "new")
        assert finish(ada.launch(*words, stdin=current)).returncode == 0
    assert "wrong" in ada.fails(NO_SERVER, "admin", "login", "ada@acme.example", *password)
    ada("admin", "logout")
    ada.fails(NO_SERVER, "admin", "whoami")
    operator("admin", "org", "rm", org_id)

    family = finish(operator.launch("admin", "key", "make"))
    assert (family.returncode, "admin key revoke" in family.stderr) == (USAGE, True)
    assert "admin user ls" not in family.stderr
