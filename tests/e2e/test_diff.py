"""GET {sbx}/diff: the files added, changed and removed since the template or a snapshot."""

import base64
from urllib.parse import urlencode

import pytest


def get(sandbox, **query):
    return sandbox.server.api.get(f"{sandbox.path}/diff?{urlencode(query)}")


def entries(sandbox, since=None, limit=1000):
    query = {"limit": limit} | ({} if since is None else {"from": since})
    found = []
    while True:
        page = get(sandbox, **query).expect(200)
        assert len(page["data"]) <= limit
        found += page["data"]
        if page["next_cursor"] is None:
            return found
        query["cursor"] = page["next_cursor"]


def changes(sandbox, since=None, limit=1000):
    return [(each["path"], each["change"]) for each in entries(sandbox, since, limit)]


def test_diff_lists_what_the_workload_did_and_nothing_of_berths(sandbox):
    assert entries(sandbox) == []
    held = sandbox.output("find /etc/apt /etc/skel").split()

    sandbox.output(
        """set -e
        mkdir /new; printf 12345 >/new/file; ln -s file /new/link; mkfifo /new/pipe
        touch /new.txt /run/mounted /dev/shm/mounted /var/lib/docker/mounted
        rm -r /etc/apt; mv /etc/skel /skel
        rm /etc/issue; mkdir /etc/issue
        chmod 600 /etc/profile
        echo '127.0.0.2 extra' >>/etc/hosts
        : >>/etc/passwd
        cp -p /etc/shells /run; printf X 1<>/etc/shells; touch -r /run/shells /etc/shells
        """,
        user="root",
    )

    expected = dict.fromkeys(held, "removed")
    expected |= {path[4:]: "added" for path in held if path.startswith("/etc/skel")}
    expected |= {f"/new{rest}": "added" for rest in ("", "/file", "/link", "/pipe", ".txt")}
    expected |= {f"/etc/{name}": "changed" for name in ("issue", "profile", "hosts", "shells")}
    listed = entries(sandbox)
    assert changes(sandbox) == sorted(expected.items(), key=lambda item: item[0].split("/"))
    assert entries(sandbox, "template", limit=3) == listed

    kinds = {each["path"]: (each["file_type"], each["size_bytes"]) for each in listed}
    assert kinds["/new"] == kinds["/etc/issue"] == kinds["/etc/apt"] == ("directory", 0)
    assert kinds["/new/file"] == ("file", 5)
    assert kinds["/new/link"] == ("symlink", 4)
    assert kinds["/new/pipe"] == ("other", 0)


@pytest.mark.heavy
def test_odd_names_and_long_paths_survive_the_reply_and_the_cursor(sandbox):
    name = "n" * 255
    sandbox.output(
        f"""set -e; cd /opt; touch "$(printf 'a\\n"\\\\\\303\\251')" "$(printf 'b\\377\\303')" z
        for level in $(seq 20); do mkdir {name}; cd -P {name} 2>/dev/null || break; done""",
        user="root",
    )

    text, binary, *folders, last = entries(sandbox, limit=1)

    assert text == {"path": '/opt/a\n"\\é', "change": "added", "file_type": "file", "size_bytes": 0}
    assert binary["path"] == "/opt/b\ufffd\ufffd"
    assert base64.b64decode(binary["path_base64"]) == b"/opt/b\xff\xc3"
    assert [each["path"] for each in folders] == ["/opt" + f"/{name}" * n for n in range(1, 9)]
    assert [each.get("truncated") for each in folders] == [None] * 7 + [True]
    assert last["path"] == "/opt/z"


@pytest.mark.heavy
def test_a_large_folder_is_listed_whole_and_a_new_listing_sees_new_files(sandbox):
    sandbox.output("cd /tmp && seq 1200 | xargs touch")
    expected = sorted((f"/tmp/{number}", "added") for number in range(1, 1201))
    assert changes(sandbox, limit=500) == expected

    get(sandbox, limit=1).expect(200)
    sandbox.output("touch /tmp/last")
    assert changes(sandbox) == [*expected, ("/tmp/last", "added")]


@pytest.mark.slow
def test_diff_from_a_snapshot_holds_only_what_came_after_it(server, sandbox):
    sandbox.output(
        """set -e; cd /opt; for name in edited gone kept; do echo 1 >$name; done
        touch -d @1000 edited; echo '127.0.0.2 extra' >>/etc/hosts
        mv /etc/issue /run; chmod 600 /etc/profile""",
        user="root",
    )
    snapshot = sandbox.snapshot("before")
    assert changes(sandbox, "before") == []
    assert changes(server.create(snapshot_id=snapshot.id), snapshot.id) == []

    sandbox.output(
        """set -e; cd /opt; echo 2 >edited; touch -d @1000 edited new; rm gone
        mv /run/issue /etc; chmod 644 /etc/profile""",
        user="root",
    )

    expected = [
        ("/etc/issue", "added"),
        ("/etc/profile", "changed"),
        ("/opt/edited", "changed"),
        ("/opt/gone", "removed"),
        ("/opt/new", "added"),
    ]
    assert changes(sandbox, snapshot.id, limit=3) == expected

    cursor = get(sandbox, limit=1).expect(200)["next_cursor"]
    refusal = get(sandbox, cursor=cursor, **{"from": "before"})
    refusal.expect_error(400, "invalid_request", field="cursor")

    sandbox.rollback("before")
    assert changes(sandbox, "before") == []


def test_diff_refuses_what_it_cannot_compare(sandbox):
    get(sandbox, **{"from": ""}).expect_error(400, "invalid_request", field="from")
    get(sandbox, **{"from": "no-such-label"}).expect_error(404, "not_found")
    get(sandbox, limit="many").expect_error(400, "invalid_request", field="limit")

    sandbox.act("pause")
    get(sandbox).expect_error(409, "conflict", reason="sandbox_not_running")
