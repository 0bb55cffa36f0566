"""berth cp"""

import contextlib
import io
import json
import os
import signal
import stat
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from harness.program import finish, mock_server, pointing_at
from harness.waiting import wait_until

SOME_SANDBOX = "sbx_01900000-0000-7000-8000-000000000000"


@pytest.fixture
def start_copy(files, launch, scratch):
    """In an operand, "@" stands for the sandbox's id and a colon."""

    def start(*operands, **options):
        operands = [each.replace("@", f"{files.sandbox.id}:") for each in operands]
        environment = files.sandbox.server.client_environment()
        return launch("cp", *operands, env=environment, cwd=scratch, **options)

    return start


@pytest.fixture
def copy(start_copy):
    def run(*operands, status=0, **options):
        result = finish(start_copy(*operands, **options))
        assert result.returncode == status, result.stderr
        return result

    return run


def describe(top):
    found = {}
    for path in (top, *top.rglob("*")):
        facts = path.lstat()
        is_file = stat.S_ISREG(facts.st_mode)
        content = path.read_bytes() if is_file else path.is_symlink() and os.readlink(path)
        links = is_file and facts.st_nlink
        found[path.relative_to(top)] = (facts.st_mode, int(facts.st_mtime), links, content)
    return found


def test_tree_comes_back_with_its_modes_times_and_links(copy, guest, scratch):
    script = r"""mkdir -p tree/sealed tree/empty; cd tree
        echo 1 >sealed/f; seq 500000 >run; ln run same; ln -s ../gone link
        echo 2 >"$(printf 'caf\351 \n')"; chmod 751 run; chmod 555 sealed
        find . -exec touch -h -d @1000000000 {} +"""
    subprocess.run(["sh", "-ec", script], cwd=scratch, check=True)

    copy("tree", "@there")
    assert guest.output("stat -c %U:%a:%Y:%h there/run") == "user:751:1000000000:2"
    copy("@there", "back")

    assert describe(scratch / "back") == describe(scratch / "tree")


def test_targets_follow_the_rules_of_cp(copy, guest, scratch):
    (scratch / "d").mkdir()
    (scratch / "d/f").write_text("1")
    (scratch / "g").write_text("2")

    copy("g", "@top/renamed")
    copy("d/", "g", "@top")
    copy("d/.", "@top")
    copy("d", "@top/g", status=4)
    assert guest.output("find top -type f | sort").split() == [
        "top/d/f",
        "top/f",
        "top/g",
        "top/renamed",
    ]

    (scratch / "out").mkdir()
    copy("@top/g", "out/named")
    copy("@top/d", "@top/g", "out")
    copy("@top/d/.", "out")
    copy("@top/g", "missing/", status=4)
    assert "gone" in copy("@gone", "out", status=3).stderr
    found = {str(path.relative_to(scratch / "out")) for path in scratch.glob("out/**/*")}
    assert found == {"named", "d", "d/f", "g", "f"}


def test_dash_is_standard_input_or_output(copy, scratch):
    (scratch / "in").write_bytes(b"\0\xff\r\n")
    with (scratch / "in").open("rb") as source:
        copy("-", "@d/f", stdin=source)
    (scratch / "tar").write_bytes(copy("--tar", "@d", "-").stdout)
    with (scratch / "tar").open("rb") as source:
        copy("--tar", "--user", "root", "-", "@/home/user/e", stdin=source)

    assert copy("@e/f", "-").stdout == b"\0\xff\r\n"


def test_file_that_the_kernel_makes_up_is_copied_with_its_content(copy, files, scratch):
    copy("@/proc/version", "version")
    assert (scratch / "version").read_text().startswith("Linux version")
    copy("/proc/version", "@version")
    assert files.content("version") == Path("/proc/version").read_bytes()


def test_interrupted_copy_leaves_the_old_file(start_copy, files):
    def names():
        return [name for name in files.names("d") if name != "f"]

    files.put("d/f", b"old").expect(200)
    sender = start_copy("-", "@d/f", stdin=subprocess.PIPE)
    sender.stdin.write(b"new")
    wait_until(names, "the upload has begun")
    sender.terminate()

    assert sender.wait() < 0
    wait_until(lambda: not names(), "the draft is gone")
    assert files.content("d/f") == b"old"


def test_refusal_of_a_large_upload_is_told(copy, scratch):
    with (scratch / "large").open("wb") as large:
        large.truncate(1 << 30)
    assert "Permission denied" in copy("large", "@/etc", status=1).stderr


def test_file_that_cannot_be_read_fails_the_copy(copy, guest):
    guest.output("mkdir d; head -c 1M /dev/zero >d/a; touch d/b; chmod 0 d/b")
    assert "broke off" in copy("@d", "out", status=1).stderr


@pytest.mark.parametrize(
    "operands", [["a", "b"], ["s:a", "s:b"], ["s:a", "s:b", "-"], ["--tar", "a", "s:b"], ["s:a"]]
)
def test_bad_usage_needs_no_server(launch, operands):
    assert finish(launch("cp", *operands)).returncode == 2


def member(name, kind=tarfile.REGTYPE, link="", mode=0o644):
    made = tarfile.TarInfo(name)
    made.type, made.linkname, made.mode = kind, link, mode
    made.size = 4 if kind == tarfile.REGTYPE else 0
    return made


@pytest.fixture
def receive(launch, scratch):
    """Copies to "target" from a server that sends these members. Nothing outside it may change."""
    outside, target = scratch / "outside", scratch / "target"
    outside.mkdir()
    target.mkdir(mode=0o700)
    (outside / "secret").write_text("kept")
    (target / "old-folder-link").symlink_to(outside)
    (target / "old-file-link").symlink_to(outside / "secret")
    (target / "old-hard-link").hardlink_to(outside / "secret")

    def everything_else():
        described = describe(scratch)
        return {
            path: (mode, time, content)
            for path, (mode, time, _, content) in described.items()
            if Path("target") not in (path, *path.parents)
        }

    def run(members, source=".", file_type="directory", cut=None):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for each in members:
                each.name = each.name.replace("OUTSIDE", str(outside))
                each.linkname = each.linkname.replace("OUTSIDE", str(outside))
                archive.addfile(each, io.BytesIO(b"evil"))
        whole = packed.getvalue()

        def answer(path):
            if path == "/readyz":
                return 200, {}, b"ok"
            if "archive=tar" in path:
                return 200, {"Content-Length": len(whole)}, whole[:cut]
            return 200, {}, json.dumps({"entry": {"file_type": file_type}}).encode()

        before = everything_else()
        with mock_server(answer) as (url, _):
            result = finish(launch("cp", f"{SOME_SANDBOX}:{source}", target, env=pointing_at(url)))
        assert everything_else() == before
        assert stat.S_IMODE(target.stat().st_mode) == 0o700
        return result

    return run


LINK, HARD, FOLDER = tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE

ESCAPES = {
    "dots": ([member("../outside/new")], '".."'),
    "dots inside": ([member("a/../../outside/secret")], '".."'),
    "dots as a folder": ([member("..", FOLDER, mode=0o777)], '".."'),
    "absolute": ([member("OUTSIDE/secret")], "absolute"),
    "link, then a file in it": ([member("l", LINK, "OUTSIDE"), member("l/new")], "is a link"),
    "link, then a folder": ([member("l", LINK, ".."), member("l/", FOLDER)], "is a link"),
    "folder, then a link": ([member("d", FOLDER), member("d", LINK, "OUTSIDE")], "directory"),
    "link in place of the top": ([member(".", LINK, "OUTSIDE")], "cannot put it in place"),
    "old link": ([member("old-folder-link/new")], "is a link"),
    "hard link with dots": ([member("h", HARD, "../outside/secret")], '".."'),
    "absolute hard link": ([member("h", HARD, "OUTSIDE/secret")], "absolute"),
    "hard link through a link": ([member("h", HARD, "old-folder-link/secret")], "is a link"),
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_archive_that_leads_out_of_the_target_is_refused(receive, escape):
    members, reason = ESCAPES[escape]
    result = receive(members)
    assert (result.returncode, reason in result.stderr) == (1, True), result.stderr


def test_links_are_replaced_and_never_written_through(receive, scratch):
    names = ["old-file-link", "old-hard-link", "new-link", "second"]
    links = [member("new-link", LINK, "OUTSIDE/secret"), member("second", HARD, names[0], 0o777)]

    assert receive(links + [member(name) for name in names]).returncode == 0
    assert [(scratch / "target" / name).read_text() for name in names] == ["evil"] * 4


def test_devices_and_privileges_are_left_out(receive, scratch):
    top, program = member(".", FOLDER, mode=0o777), member("program", mode=0o6755)
    result = receive([top, program, member("disk\x1b[2J", tarfile.BLKTYPE)])

    assert result.returncode == 0
    assert "left out disk?[2J" in result.stderr
    assert stat.S_IMODE((scratch / "target/program").stat().st_mode) == 0o755
    assert not list(scratch.glob("target/disk*"))


def test_name_of_the_source_is_not_followed_in_the_target(receive):
    assert receive([member("new")], "old-folder-link").returncode == 4
    assert receive([member("x")], "old-file-link", "file").returncode == 0


def test_single_file_gets_only_the_name_that_was_asked_for(receive, scratch):
    assert receive([member(".profile"), member(".bashrc")], "f", "file").returncode == 1
    assert receive([member("g", LINK, "OUTSIDE/secret")], "g", "file").returncode == 1
    assert [name for name in os.listdir(scratch / "target") if "old" not in name] == ["f"]


def test_name_in_any_encoding_or_of_any_length_is_kept_or_refused(receive, scratch):
    names = ["caf\u00e9", "caf\udce9", "n" * 255]
    assert receive([member(name) for name in names]).returncode == 0
    assert set(names) < set(os.listdir(scratch / "target"))

    assert "too long" in receive([member("d/" * 3000 + "f")]).stderr
    assert "too long" in receive([member("l", LINK, "d/" * 3000)]).stderr


@pytest.mark.parametrize("victim", ["parser", "berth"])
def test_archive_is_parsed_by_a_confined_process_that_ends_with_the_copy(launch, scratch, victim):
    release = threading.Event()

    def answer(path):
        if path == "/readyz":
            return 200, {}, b"ok"
        if "archive=tar" in path:
            release.wait()
            return 200, {}, bytes(tarfile.RECORDSIZE)
        return 200, {}, b'{"entry": {"file_type": "directory"}}'

    def find_parser():
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                facts = status.read_text()
                if f"PPid:\t{copying.pid}\n" in facts and filter_count(facts) > own_filters:
                    return status.parent
        return None

    def filter_count(facts):
        return int(facts.partition("Seccomp_filters:")[2].split()[0])

    own_filters = filter_count(Path("/proc/self/status").read_text())
    with mock_server(answer) as (url, _), contextlib.ExitStack() as stack:
        stack.callback(release.set)
        copying = launch("cp", f"{SOME_SANDBOX}:d", scratch, env=pointing_at(url))
        parser = wait_until(find_parser, "the parser has a filter")
        assert b"SPACE_" not in (parser / "environ").read_bytes()
        held = sorted(os.readlink(each).partition(":")[0] for each in (parser / "fd").iterdir())
        assert held == ["/dev/null", "socket", "socket"]

        os.kill(int(parser.name) if victim == "parser" else copying.pid, signal.SIGTERM)
        release.set()
        assert finish(copying).returncode == (1 if victim == "parser" else -signal.SIGTERM)
    assert not parser.exists()


@pytest.mark.parametrize("cut", [1024, 1538], ids=["between files", "in a file"])
def test_archive_that_is_cut_short_fails_and_leaves_no_part(receive, scratch, cut):
    assert receive([member("a"), member("b")], cut=cut).returncode == 1
    assert [name for name in os.listdir(scratch / "target") if "old" not in name] == ["a"]
