"""POST {sbx}/files:VERB"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.files import Files, encoded

HOME = "/home/user"
MIB = 1 << 20


def test_new_files_and_their_parents_belong_to_the_user(files, guest):
    files.call("write", path="~/p/q/f", data=b"a\n").expect_error(404, "not_found", resource="path")
    assert files.do("write", "~/p/q/f", data=b"a\n", parents=True) == {"bytes_written": 2}
    files.put("r/s/f", b"").expect(200)
    files.do("mkdir", "/tmp/roots/own", user="root")

    owners = guest.output("stat -c %u:%a p p/q p/q/f r r/s r/s/f /tmp/roots; echo x >>p/q/f")
    assert owners.split() == ["1000:755", "1000:755", "1000:644"] * 2 + ["0:755"]
    assert files.content("p/q/f") == b"a\nx\n"


def test_stat_describes_the_file_however_it_is_named(files, guest):
    guest.output("mkdir d; printf abc >f; chmod 4750 f; ln f g; touch -d @1000000000.25 f")

    entry = files.stat("f")
    assert entry == {
        "path": f"{HOME}/f",
        "name": "f",
        "file_type": "file",
        "size_bytes": 3,
        "mode": 0o4750,
        "modified_at": "2001-09-09T01:46:40.250Z",
        "owner_uid": 1000,
        "owner_gid": 1000,
        "owner": "user",
        "group": "user",
        "symlink_target": None,
        "link_count": 2,
    }
    assert files.stat("~/d/..//./f") == entry
    assert (files.stat("~", user="root")["path"], files.stat("/")["name"]) == ("/root", "/")


def test_listing_follows_only_the_link_that_it_is_given(files, guest):
    guest.output("mkdir -p d/e; touch d/f d/e/g; ln -s d l; ln -s gone d/bad; ln -s . d/loop")

    entries = files.do("list", "l", depth=5)["entries"]
    assert [(e["path"], e["file_type"], e["symlink_target"]) for e in entries] == [
        (f"{HOME}/l/bad", "symlink", "gone"),
        (f"{HOME}/l/e", "directory", None),
        (f"{HOME}/l/e/g", "file", None),
        (f"{HOME}/l/f", "file", None),
        (f"{HOME}/l/loop", "symlink", "."),
    ]

    files.do("remove", "l/", recursive=True)
    assert files.names("d") == ["bad", "e", "f", "loop"]
    assert "l" not in files.names("~")


@pytest.mark.heavy
def test_listing_stops_at_ten_thousand_entries(files, guest):
    guest.output("mkdir many; cd many; seq 10000 | xargs touch")
    assert len(files.names("many")) == 10000

    files.do("mkdir", "many/more")
    assert (
        "10000"
        in files.call("list", path="many").expect_error(400, "invalid_request").error["message"]
    )


def test_read_gives_the_range_that_exists(files):
    files.do("write", "f", data=b"0123456789")

    def read(path="f", **fields):
        reply = files.call("read", path=path, **fields)
        assert (reply.status, reply.media_type) == (200, "application/octet-stream")
        return reply.body

    assert read(offset=2, length=3) == b"234"
    assert read(offset=8, length=16 * MIB) == b"89"
    assert read(offset=2**63 - 1, length=1) == b""
    assert read("/proc/version", length=5) == b"Linux"


def test_write_keeps_what_the_old_file_had_and_goes_through_links(files, guest):
    guest.output("echo old >script; chmod 750 script; ln -s script link; ln -s later broken")
    guest.output(
        "mkdir closed; echo old | tee closed/f >theirs; chmod 666 closed/f theirs",
        user="root",
        cwd=HOME,
    )

    files.do("write", "link", data=b"1")
    files.do("write", f"{HOME}/script", data=b"2", user="root")
    for path in ("broken", "closed/f", "theirs"):
        files.do("write", path, data=b"3")

    assert guest.output("cat link later closed/f theirs") == "2333"
    assert guest.output("stat -c %U:%a script theirs link").split() == [
        "user:750",
        "root:666",
        "user:777",
    ]
    assert guest.output("find . /tmp -name '.berth-*' 2>/dev/null; true") == ""


def test_failures_have_their_statuses(files, guest):
    guest.output("mkdir -p d/e; touch f; mkfifo fifo; touch fixed; chmod 444 fixed")

    for verb, fields, status in [
        ("stat", {"path": "f/below"}, 404),
        ("remove", {"path": "gone", "recursive": True}, 404),
        ("rename", {"old_path": "gone", "new_path": "x"}, 404),
        ("read", {"path": "/etc/shadow", "length": 1}, 403),
        ("write", {"path": "/etc/new", "data": b""}, 403),
        ("write", {"path": "fixed", "data": b""}, 403),
        ("mkdir", {"path": "d", "parents": False}, 409),
        ("mkdir", {"path": "f"}, 409),
        ("remove", {"path": "d"}, 409),
        ("remove", {"path": "/", "recursive": True}, 400),
        ("remove", {"path": "d/.", "recursive": True}, 400),
        ("remove", {"path": "d/..", "recursive": True}, 400),
        ("list", {"path": "f"}, 400),
        ("write", {"path": "d", "data": b""}, 400),
        ("read", {"path": "fifo", "length": 1}, 400),
        ("write", {"path": "fifo", "data": b"x", "append": True}, 400),
        ("read", {"path": "/dev/zero", "length": 1}, 400),
    ]:
        reply = files.call(verb, **fields)
        assert reply.status == status, (verb, fields, reply)
        assert (reply.details.get("resource") == "path") == (status == 404)
    files.call("stat", path="f", user="nobody-at-all").expect_error(404, "not_found", field="user")


def test_bad_requests_name_their_field(files):
    entry = {"path": "f", "data_base64": ""}
    for verb, fields, status, field in [
        ("stat", {}, 422, "path"),
        ("stat", {"path": ""}, 400, "path"),
        ("stat", {"path": "a\0b"}, 400, "path"),
        ("stat", {"path": "a" * 4096}, 400, "path"),
        ("stat", {"path": "f", "user": ""}, 400, "user"),
        ("list", {"path": "~", "depth": 0}, 400, "depth"),
        ("read", {"path": "f"}, 422, "length"),
        ("read", {"path": "f", "length": 16 * MIB + 1}, 400, "length"),
        ("read", {"path": "f", "length": 1, "offset": -1}, 400, "offset"),
        ("write", {"path": "f"}, 422, "data_base64"),
        ("write", {"path": "f", "data_base64": "not base64"}, 400, "data_base64"),
        ("write", {"path": "f", "data": bytes(16 * MIB + 1)}, 400, "data_base64"),
        ("write", {"key": None, **entry}, 400, "Idempotency-Key"),
        ("write_batch", {"entries": [entry, 7]}, 422, "entries[1].path"),
        ("write_batch", {"entries": [entry] * 257}, 400, "entries"),
        ("write_batch", {"entries": [{**entry, "data_base64": "A" * 4 * MIB}]}, 400, "entries"),
        ("write_batch", {"entries": [{**entry, "append": True}], "parents": True}, 400, "parents"),
        ("rename", {"old_path": "f"}, 422, "new_path"),
    ]:
        files.call(verb, **fields).expect_error(status, "invalid_request", field=field)


def test_name_that_is_not_utf8_can_be_used_again(files, guest):
    guest.output(r"mkdir d; printf x >d/$(printf 'caf\351')")

    (entry,) = files.do("list", "d")["entries"]
    assert entry["name"] == "caf\ufffd"
    assert entry["path_base64"] == encoded(b"/home/user/d/caf\xe9")
    assert files.content(b"d/caf\xe9") == b"x"

    files.call("rename", old_path_base64=entry["path_base64"], new_path="d/é \n?").expect(200)
    assert files.names("d") == ["é \n?"]


def test_replay_does_not_append_or_rename_twice(files):
    def append(_):
        return files.do("write", "log", data=b"x" * MIB, append=True, key="append")

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(append, range(3))) == [{"bytes_written": MIB}] * 3
    other = files.call("write", path="log", data=b"y", append=True, key="append")
    other.expect_error(409, "idempotency_conflict")

    for _ in range(2):
        files.call("rename", old_path="log", new_path="moved", key="rename").expect(200)
    assert files.stat("moved")["size_bytes"] == MIB


def test_replay_of_a_remove_runs_again(files):
    for _ in range(2):
        files.do("mkdir", "d/e", key="make")
        files.do("remove", "d", recursive=True, key="remove")
    files.call("mkdir", path="other", key="make").expect_error(409, "idempotency_conflict")
    assert "d" not in files.names("~")


def test_batch_that_fails_takes_its_appends_back_and_can_be_sent_again(files):
    files.do("write", "log", data=b"1")
    entries = [
        {"path": "log", "data_base64": encoded(b"2"), "append": True},
        {"path": "d/f", "data_base64": encoded(b"3")},
        {"path": "d/f", "data_base64": encoded(b"4"), "append": True},
    ]
    files.call("write_batch", entries=entries, key="batch").expect_error(404, "not_found")

    files.do("mkdir", "d")
    for _ in range(2):
        assert files.call("write_batch", entries=entries, key="batch").json == {"files_written": 3}
    assert (files.content("log"), files.content("d/f")) == (b"12", b"34")


def test_sandbox_with_a_full_disk_says_so_and_can_be_emptied(own_files):
    files = own_files
    files.do("write", "kept", data=b"old")
    files.sandbox.run("fallocate -l 11G filler; cat /dev/zero >rest")

    for reply in (
        files.put("kept", bytes(64 << 10)),
        files.call("write", path="kept", data=bytes(MIB), append=True),
    ):
        assert "No space left" in reply.expect_error(412, "failed_precondition").error["message"]
    assert files.sandbox.output("cat kept; ls -A | grep berth; true") == "old"

    files.do("remove", "filler")
    files.put("kept", bytes(MIB)).expect(200)


def test_files_work_when_the_workload_has_no_process_left_to_start(own_files):
    files = own_files
    files.sandbox.output("echo 0 >/sys/fs/cgroup/workload/pids.max", user="root")
    assert files.sandbox.command("true").try_attach().status == 429

    files.do("write", "f", data=b"still")
    files.do("write", "/sys/fs/cgroup/workload/pids.max", data=b"100", user="root")
    assert files.sandbox.output("cat f") == "still"


@pytest.mark.slow
def test_replay_after_the_servers_death_is_not_doubled_but_is_done_in_a_fork(fresh_server):
    def append(sandbox):
        Files(sandbox).do("write", "log", data=b"x", append=True, key="once")
        return Files(sandbox).content("log")

    sandbox = fresh_server.create()
    assert append(sandbox) == b"x"
    fresh_server.kill()
    fresh_server.start()

    assert append(sandbox) == b"x"
    assert append(sandbox.fork()[0]) == b"xx"
