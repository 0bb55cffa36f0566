"""What a builder makes of layers and steps, and what it takes from the cache."""

import base64
import hashlib
import json
import os
import secrets
import subprocess
import tarfile

import pytest

from harness import templates
from harness.images import File, Folder, HardLink, Image, Link, busybox_layer, layer
from harness.leftovers import check_no_stray_files
from harness.root_disk import RootDisk, make_unbooted_template
from harness.templates import origin_of, recipe, run, upload
from harness.waiting import scaled, wait_until

pytestmark = pytest.mark.slow

MIB = 1 << 20
BOOT = "starting a builder"
SECRET = secrets.token_hex(16)
REMOVED = secrets.token_bytes(32)
DOOMED = secrets.token_bytes(32)  # a layer has it, and a step removes it


def step(kind, **fields):
    """With a Dockerfile's words."""
    return {"expand": True, kind: fields}


def inline(dest, content, **fields):
    return step("copy", inline_bytes_base64=base64.b64encode(content).decode(), dest=dest, **fields)


def describe(sandbox, folder):
    """For each path in the folder: its mode, owner, group, count of links, and hash or target."""
    script = """for path in $(find . -mindepth 1); do
        if [ -L $path ]; then what=$(readlink $path); elif [ -f $path ]; then what=$(md5sum <$path)
        else what=folder; fi; echo $(stat -c '%n %a %u %g %h' $path) $what; done"""
    rows = [line.split() for line in sandbox.output(script, cwd=folder, user="root").splitlines()]
    return {row[0][2:]: " ".join(row[1:4] if row[5] == "folder" else row[1:6]) for row in rows}


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture(scope="module")
def builder(_shared_server):
    """The shared server, which keeps sandboxes between these tests."""
    make_unbooted_template(_shared_server, "other")
    yield _shared_server
    _shared_server.delete_everything()
    for name in ("every-step", "other"):
        templates.delete(_shared_server, name)


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """A folder of the host's, which an image links to."""
    folder = tmp_path_factory.mktemp("outside")
    (folder / "canary").write_text("alive")
    return folder


@pytest.fixture(scope="module")
def every_step(builder, outside):
    """A recipe."""
    lower = {
        "x": Link(str(outside)),
        "l/gone": REMOVED * 1000,
        "l/gone-too": b"old",
        "l/opaque/old": b"old",
        "l/first": b"linked",
        "l/second": HardLink("l/first"),
        "l/setuid": File(b"setuid", 0o4755, 1000, 50),
        "l/only-runs": File(b"runs", 0o111),
        "l/changed": b"old",
        "doomed/" + DOOMED.hex(): DOOMED * 1000,
        "doomed-link": Link(DOOMED.hex()[:40]),
    }
    upper = {
        "x/added": b"contained",
        "x/.wh.canary": b"",
        "l/.wh.gone": b"",
        "l/.wh.gone-too": HardLink("l/.wh.gone"),
        "l/opaque": Folder(0o750, 7, 8),
        "l/opaque/new": b"new",
        "l/opaque/.wh..wh..opq": b"",
        "l/third": HardLink("l/first"),
    }
    image = Image([busybox_layer(), layer(lower), layer(upper)], env=["FROM_IMAGE=/opt"])
    sources = {"src": Folder(), "src/main.c": File(b"main", 0o600, 5, 5), "note": b"note"}
    packed = {"packed.tar": layer({"inner/file": File(b"packed", 0o640, 9, 9)})}

    return recipe(
        origin_of(builder, image),
        step("arg", name="VERSION", default="${UNSET:-7}"),
        step("env", vars={"PLACE": "$FROM_IMAGE/app-$VERSION", "QUOTED": "'$x  y'"}),
        step("user", name="app"),
        step("workdir", path="$PLACE"),
        step("copy", archive_sha256=upload(builder, layer(sources)), dest=".", chown="app"),
        step("copy", archive_sha256=upload(builder, layer(packed)), dest="unpacked", unpack=True),
        step("copy", blob_sha256=upload(builder, b"blob"), dest="deep/blob", chmod="0${VERSION}00"),
        step("copy", inline_text="$VERSION \\$VERSION\n", name="document", dest="./"),
        run('echo "token $TOKEN"; echo "$VERSION ${#TOKEN}" >ran; sleep 600 &')
        | {"env_refs": ["TOKEN"], "display_name": "use the token"},
        step("shell", argv=["/bin/env", "MARK=shell", "/bin/sh", "-c"]),
        run(
            '! pidof sleep && echo "$MARK$TOKEN" >/l/changed; mv /l/opaque /l/moved; '
            "rm -r /doomed*",
            user="root",
        ),
    )


@pytest.fixture(scope="module")
def built(builder, every_step):
    build = templates.start(builder, "every-step", every_step, secrets={"TOKEN": SECRET})
    build.succeed()
    return build


@pytest.fixture(scope="module")
def sandbox(builder, built):
    return builder.create(template="every-step")


def test_layers_keep_modes_owners_and_links_and_lose_what_was_removed(sandbox):
    assert describe(sandbox, "/l") == {
        "first": f"644 0 0 3 {md5(b'linked')}",
        "second": f"644 0 0 3 {md5(b'linked')}",
        "third": f"644 0 0 3 {md5(b'linked')}",
        "setuid": f"4755 1000 50 1 {md5(b'setuid')}",
        "only-runs": f"111 0 0 1 {md5(b'runs')}",
        "changed": "644 0 0 1 " + md5(b"shell\n"),
        "moved": "750 7 8",
        "moved/new": f"644 0 0 1 {md5(b'new')}",
    }


def test_a_link_in_a_lower_layer_leads_only_into_the_image(sandbox, outside):
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"canary": "alive"}
    assert sandbox.output(f"cat {outside}/added") == "contained"


def test_each_kind_of_step_has_its_effect(sandbox):
    assert describe(sandbox, "/opt/app-7") == {
        "main.c": f"600 1000 1000 1 {md5(b'main')}",
        "note": f"644 1000 1000 1 {md5(b'note')}",
        "unpacked": "755 0 0",
        "unpacked/inner": "755 0 0",
        "unpacked/inner/file": f"640 9 9 1 {md5(b'packed')}",
        "deep": "755 0 0",
        "deep/blob": f"700 0 0 1 {md5(b'blob')}",
        "document": "644 0 0 1 " + md5(b"7 $VERSION\n"),
        "ran": "644 1000 1000 1 " + md5(b"7 32\n"),
    }
    shown = sandbox.output('echo "$(id -un),$PWD,$PLACE,$QUOTED,$VERSION"')
    assert shown == "app,/opt/app-7,/opt/app-7,$x  y,"


def test_the_disk_has_no_secret_no_removed_file_and_nothing_of_the_builder(builder, built):
    disk = RootDisk(builder, built.get()["content_hash"])
    disk.check()
    assert disk.holds(b"contained")
    assert not disk.holds(SECRET.encode()) and not disk.holds(REMOVED)
    assert not disk.holds(DOOMED) and not disk.holds(DOOMED.hex()[:40].encode())
    assert disk.names("/etc") == {"passwd", "group"}
    assert not disk.names("/") & {"proc", "sys", "dev", "lost+found"}

    assert "use the token\ntoken " + "*" * len(SECRET) in built.log


def test_a_build_that_is_all_cached_boots_nothing(builder, every_step, built):
    again = templates.start(builder, "other", every_step, secrets={"TOKEN": "another"})
    assert again.succeed() == built.get()["content_hash"]
    assert BOOT in built.log and BOOT not in again.log


def test_a_failed_step_after_cached_ones_is_shown_and_publishes_nothing(builder, every_step, built):
    command = "cat ran; echo it broke >&2; exit 3"
    failing = every_step | {"steps": [*every_step["steps"][:-1], run(command) | {"line": 12}]}
    build = templates.start(builder, "never", failing, secrets={"TOKEN": SECRET})

    assert build.fail() == (
        f"line 12 (run {command}) failed: it exited with status 3; its output ends: 7 32 | it broke"
    )
    assert "use the token (cached)" in build.log and "unpacking" not in build.log
    assert builder.api.get("/v1/templates/never").status == 404
    check_no_stray_files(builder)


def test_a_step_that_names_a_missing_secret_fails_before_any_boot(builder, every_step):
    build = templates.start(builder, "never", every_step)
    assert build.fail().startswith('steps[8]: env_refs names "TOKEN"')
    assert BOOT not in build.log


@pytest.mark.heavy
def test_a_stage_copies_from_another_which_is_built_only_when_needed(builder):
    make = "mkdir -p /out/lib; cd /out; echo a >a.so; echo b >.b.so; echo c >c.txt; ln a.so lib/a"
    shell = ["/bin/env", "SHELLS=too", "/bin/sh", "-c"]
    stages = [
        {"name": "unused", "origin": {"from_template": {"base": "no-such-template"}}},
        {"name": "base", "origin": origin_of(builder, Image([busybox_layer()], Shell=shell))}
        | {"steps": [step("env", vars={"INHERITED": "yes"})]},
        {"name": "Make", "origin": {"from_stage": {"stage": "base"}}}
        | {"steps": [run(f"{make}; echo $INHERITED $SHELLS >lib/env; ln -s /out /link")]},
    ]
    steps = [
        step("copy", from_stage="make", paths=["/link/*.so", "out/lib"], dest="/all/"),
        step("copy", from_stage=2, paths=["/bin/sh"], dest="/touch"),
        {"run": {"argv": ["/touch", "/made-with-no-shell"]}},
    ]
    whole = recipe({"from_scratch": {}}, *steps) | {"stages": stages}

    disk = RootDisk(builder, templates.build(builder, "other", whole))
    assert disk.names("/") == {"all", "touch", "made-with-no-shell"}
    assert disk.names("/all") == {"a.so", ".b.so", "a", "env"}
    assert (disk.read("/all/a"), disk.read("/all/env")) == (b"a\n", b"yes too\n")

    whole["steps"] = [*steps[:-1], run("true")]
    build = templates.start(builder, "other", whole)
    assert 'cannot run "/bin/sh": the image lacks it' in build.fail()
    assert build.log.count(BOOT) == 1


@pytest.mark.heavy
def test_a_snapshot_gives_its_files_and_not_its_identity(builder):
    source = builder.create()
    script = """echo kept >/srv/kept; echo '10.0.0.1 mine' >>/etc/hosts; rm /etc/pip.conf
        mv /usr/share/doc /srv/doc; mv /srv/doc/curl /srv/curl; rm -r /etc/apt; mkdir /etc/apt"""
    source.output(script, user="root")
    certificate = source.output("sed -n 2p /usr/local/share/ca-certificates/berth.crt")
    machine_id = source.output("cat /etc/machine-id")

    origin = {"from_snapshot": {"snapshot_id": source.snapshot().id}}
    disk = RootDisk(builder, templates.build(builder, "other", recipe(origin)))
    disk.check()
    assert disk.read("/srv/kept") == b"kept\n"
    assert disk.names("/srv/curl") == {"copyright"}
    assert disk.names("/srv/doc") & {"curl", "git"} == {"git"}
    assert "doc" not in disk.names("/usr/share") and "pip.conf" not in disk.names("/etc")
    assert disk.names("/etc/apt") == set()

    assert b"10.0.0.1 mine" in disk.read("/etc/hosts") and b"sbx" not in disk.read("/etc/hosts")
    assert not disk.holds(certificate.encode()) and not disk.holds(machine_id.encode())
    assert not [name for name in disk.names("/etc/profile.d") if "berth" in name]


@pytest.mark.heavy
def test_a_full_disk_names_the_setting(builder):
    filling = recipe("seed", run("yes >/tmp/full")) | {"build_config": {"disk_bytes": 16 * MIB}}
    assert "raise build_config.disk_bytes" in templates.start(builder, "never", filling).fail()


@pytest.mark.heavy
def test_a_workdir_that_a_step_removes_is_made_again(builder):
    steps = step("workdir", path="/tmp/work"), run("touch old; rm -r /tmp/work")
    disk = RootDisk(builder, templates.build(builder, "other", recipe("seed", *steps)))
    assert disk.names("/tmp") == {"work"} and disk.names("/tmp/work") == set()

    steps += (step("workdir", path="/"),)
    disk = RootDisk(builder, templates.build(builder, "other", recipe("seed", *steps)))
    assert disk.names("/tmp") == set()


@pytest.mark.heavy
def test_force_takes_every_step_again(builder):
    random = recipe("seed", run("cat /proc/sys/kernel/random/uuid >/tmp/random"))
    first, forced, later = (
        RootDisk(builder, templates.build(builder, "other", random, force=force)).read(
            "/tmp/random"
        )
        for force in (False, True, False)
    )
    assert first != forced == later


@pytest.mark.heavy
def test_a_whole_image_can_be_copied_with_its_owners(builder):
    stages = [{"origin": origin_of(builder, Image([busybox_layer()]))}]
    steps = [
        step("copy", from_stage=0, paths=["/"], dest="/"),
        step("copy", from_stage=0, paths=["/home/app"], dest="/home/again"),
        run("stat -c '%n %a %u' /tmp /home/*"),
    ]
    whole = recipe({"from_scratch": {}}, *steps) | {"stages": stages}
    build = templates.start(builder, "other", whole)
    build.succeed()
    assert "/tmp 1777 0\n/home/again 755 1000\n/home/app 755 1000" in build.log

    whole["steps"] = [step("copy", from_stage=0, paths=["/none"], dest="/")]
    message = templates.start(builder, "other", whole).fail()
    assert message == "steps[0] (copy /none to /) failed: the stage has no /none"


@pytest.mark.heavy
def test_a_layer_that_is_not_what_the_image_says_is_refused(builder):
    image = Image([layer({"file": b"promised"})])
    image.compressed = Image([layer({"file": b"replaced"})]).compressed
    message = templates.start(builder, "never", recipe(origin_of(builder, image))).fail()
    assert "layer 1" in message and "diff_id" in message


@pytest.mark.heavy
def test_a_template_grows_by_more_files_than_its_parent_has_room_for(builder):
    many = run(
        "mkdir /many; cd /many; seq 20000 | xargs touch; yes | head -c 300M >large", user="0"
    )
    disk = RootDisk(builder, templates.build(builder, "other", recipe("seed", many)))
    disk.check()
    assert len(disk.names("/many")) == 20001
    assert disk.read("/many/large") == b"y\n" * (150 * MIB)


@pytest.mark.heavy
def test_the_cache_drops_its_oldest_steps_to_stay_within_its_size(warm_server):
    server = warm_server("--build-cache", "20").start()
    steps = [inline(f"/{name}", os.urandom(1000)) for name in "ab"]
    steps += [run(f"head -c 6M /dev/urandom >/tmp/{name}") for name in "abc"]
    templates.build(server, "other", recipe("seed", *steps))

    sizes = [path.stat().st_blocks * 512 for path in (server.data_dir / "build-cache").iterdir()]
    assert 12 * MIB < sum(sizes) <= 20 * MIB


@pytest.mark.heavy
def test_a_builder_is_counted_and_does_not_outlast_a_crash(fresh_server):
    server = fresh_server
    waiting = recipe("seed", run("echo begun; sleep 600") | {"env_refs": ["NONE"]})
    build = templates.start(server, "never", waiting, secrets={"NONE": "none"})
    wait_until(lambda: "\nbegun" in build.log, "the step has begun")

    server.kill()
    server.start()
    build.fail()
    check_no_stray_files(server)

    huge = waiting | {"build_config": {"memory_bytes": 8192 * MIB}}
    server.stop()
    server.flags += ["--memory-limit", "1024", "--memory-overcommit", "1"]
    server.start()
    assert "no room" in templates.start(server, "never", huge, secrets={"NONE": "none"}).fail()


def write_large_layer(path, size):
    """One file of that size, in which each MiB starts with its number, and a small one after it.

    It is compressed with zstd. Returns the digest of the plain tar, and the large file's MD5.
    """
    plain, large = hashlib.sha256(), hashlib.md5()
    header = tarfile.TarInfo("large")
    header.size = size
    with subprocess.Popen(["zstd", "-q", "-1", "-o", path], stdin=subprocess.PIPE) as zstd:

        def write(content):
            plain.update(content)
            zstd.stdin.write(content)

        write(header.tobuf())
        for number in range(size // MIB):
            large.update(block := b"%08d" % number + b"x" * (MIB - 8))
            write(block)
        write(layer({"after": b"the end"}))
    return f"sha256:{plain.hexdigest()}", large.hexdigest()


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_an_image_of_over_4_gib_is_whole(fresh_server, scratch):
    diff_id, expected = write_large_layer(scratch / "layer", 4200 * MIB)
    image = Image([busybox_layer()])
    config = json.loads(image.config)
    config["rootfs"]["diff_ids"].append(diff_id)
    image.config = json.dumps(config).encode()
    image.compressed.append((scratch / "layer").read_bytes())

    build = templates.start(fresh_server, "large", recipe(origin_of(fresh_server, image)))
    disk = RootDisk(fresh_server, build.succeed(scaled(1500)))
    disk.check()
    assert disk.md5("/large") == expected

    sandbox = fresh_server.create(template="large")
    shown = sandbox.output("dd if=/large bs=1M skip=4199 2>/dev/null | head -c 9; cat /after")
    assert shown == "00004199xthe end"
