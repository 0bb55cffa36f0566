"""What `berth template build` and `import` send for the files that they are given. No VM runs."""

import base64
import contextlib
import hashlib
import io
import json
import os
import shutil
import socket
import tarfile

import pytest

from harness import images
from harness.images import Image, Index, layer
from harness.program import finish, pointing_at
from harness.recorder import Recorder

FAILED, USAGE, NO_SUCH_THING = 1, 2, 3


class Client:
    """Runs in `folder`, against a mock at which every build succeeds."""

    def __init__(self, launch, folder):
        self.folder = folder
        self.blobs = {}
        self.log = []
        self.mock = Recorder(self._answer)
        self.env = pointing_at(self.mock.url) | {"DOCKER_CONFIG": str(folder / "docker")}
        self._launch = launch

    def _answer(self, request):
        name = request.path.split("/")[-1]
        if request.method == "PUT":
            assert hashlib.sha256(request.body).hexdigest() == name
            self.blobs[name] = request.body
        if "/blobs/" in request.path:
            return 200 if name in self.blobs else 404, {}, b"{}"
        if name == "readyz":
            return 200, {}, b"ok"
        if name == "builds":
            self.sent = json.loads(request.body)
            return 202, {}, b'{"job_id": "job"}'
        events = [("log", {"text": line}) for line in self.log]
        events.append(("end", {"state": "succeeded", "content_hash": "sha256:0"}))
        return (
            200,
            {},
            "".join(f"event: {a}\ndata: {json.dumps(b)}\n\n" for a, b in events).encode(),
        )

    def write(self, files):
        encoded = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
        images.write_folder(self.folder, encoded)

    def run(self, *words, **options):
        self.mock.requests.clear()
        return finish(self._launch("template", *words, env=self.env, cwd=self.folder, **options))

    def send(self, verb, *words, **options):
        """Returns the recipe that the server got."""
        result = self.run(verb, "t", *words, **options)
        assert (result.returncode, result.stdout) == (0, b"t@sha256:0\n"), result.stderr
        return self.sent["recipe"]

    def refused(self, verb, *words, status=USAGE):
        result = self.run(verb, "t", *words)
        assert (result.returncode, self.mock.requests) == (status, []), result.stderr
        return result.stderr

    def archive(self, step):
        with tarfile.open(fileobj=io.BytesIO(self.blobs[step["copy"]["archive_sha256"]])) as tar:
            return [(each, each.isfile() and tar.extractfile(each).read()) for each in tar]

    def copied(self, sources, *flags):
        """The names in the archive of one COPY from the folder "app"."""
        self.write({"Dockerfile": f"FROM scratch\nCOPY {sources} /to/"})
        steps = self.send("build", "app", "-f", "Dockerfile", *flags)["steps"]
        return [entry.name for step in steps for entry, _ in self.archive(step)]


@pytest.fixture
def client(launch, tmp_path):
    made = Client(launch, tmp_path)
    with contextlib.closing(made.mock):
        yield made


# ---- Dockerfiles and recipes ----

DOCKERFILE = """\
ARG BASE=berth://seed
FROM $BASE AS build
ENV GREETING="grüß dich" \\
    # between the lines

    OTHER=1
RUN <<EOF
echo one
EOF
FROM scratch
COPY --from=build /a /a
COPY app /app
"""

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blanks after a backslash": lambda text: text.replace("\\\n", "\\ \t\n").encode(),
    "tabs": lambda text: text.replace("FROM ", "\tFROM\t").encode(),
    "lowercase": lambda text: text.replace("COPY", "copy").replace("FROM", "from").encode(),
    "latin-1 comment": lambda text: text.encode().replace(b"# between", b"# caf\xe9"),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_files_as_people_save_them_give_the_same_recipe(client, save):
    texts = {"Dockerfile": DOCKERFILE, ".dockerignore": "app/b\n"}
    texts["recipe.json"] = '{"origin": {"from_scratch": {}},\n"metadata": {"description": "é"}}\n'
    client.write(texts | {"app/a": "", "app/b": ""})
    clean = client.send("build"), client.send("build", "--recipe", "recipe.json")
    assert clean[0]["stages"][0]["steps"][0]["env"]["vars"]["GREETING"] == '"grüß dich"'
    assert [entry.name for entry, _ in client.archive(clean[0]["steps"][1])] == ["app", "app/a"]

    client.write({name: save(text) for name, text in texts.items()})
    assert (client.send("build"), client.send("build", "--recipe", "recipe.json")) == clean


def test_a_mistake_is_found_before_anything_is_sent(client):
    client.write({"a": "", "Dockerfile": "FROM scratch\nCOPY a /\n\nonbuild RUN x"})
    assert "Dockerfile, line 4: the instruction ONBUILD is not" in client.refused("build")
    client.write({"Dockerfile": "FROM scratch AS one\nCOPY a /\nCOPY b /"})
    assert "line 3: cannot copy b from the context" in client.refused("build")
    assert 'no stage "two"; it has one' in client.refused("build", "--target", "two")
    assert "--ready needs --start" in client.refused("build", "--ready", "true")
    patient = "--start", "a", "--ready", "b", "--ready-timeout", "2m"
    assert "--ready-timeout must be at most 60s" in client.refused("build", *patient)
    assert "is not a folder" in client.refused("build", "Dockerfile")

    client.write({"r.json": '{"origin": {"from_scratch": {}}, "steps": [{"rnu": {}}]}'})
    assert "steps[0]" in client.refused("build", "--recipe", "r.json")


def test_the_recipe_is_printed_without_a_server_and_idle_instructions_are_named(client):
    client.write(
        {"Dockerfile": 'FROM scratch\nEXPOSE 80\nCMD ["a"]\nRUN --mount=type=cache,dst=/c a'}
    )
    flags = ["--start", "serve", "--ready", "probe", "--build-arg", "TYPO=1", "--memory", "256"]
    result = client.run("build", "t", "--print-recipe", *flags)

    assert client.mock.requests == []
    for note in ("line 2: EXPOSE has no effect", "line 3: CMD is not run", "--build-arg TYPO"):
        assert note in result.stderr
    assert "line 4: RUN --mount=type=cache is not mounted" in result.stderr
    recipe = json.loads(result.stdout)
    assert recipe["build_config"] == {"memory_bytes": 256 << 20}
    assert recipe["steps"][-1]["set_runtime"]["apps"] == [
        {"name": "start", "command": "serve", "readiness": {"type": "exec", "command": "probe"}}
    ]


def test_a_recipe_takes_local_files_from_its_own_folder(client):
    copy = {"local_paths": ["*.txt"], "dest": "/etc"}
    recipe = {"origin": {"from_template": {"base": "seed"}}, "steps": [{"copy": copy}]}
    client.write({"web/r.json": json.dumps(recipe), "web/a.txt": "A", "web/b.txt": "B"})
    (step,) = client.send("build", "--recipe", "web/r.json")["steps"]
    assert [content for _, content in client.archive(step)] == [b"A", b"B"]
    assert step["copy"]["dest"] == "/etc/"


def test_a_stage_that_is_not_needed_needs_no_files(client):
    client.write({"Dockerfile": "FROM scratch AS tests\nCOPY absent /\nFROM scratch"})
    assert client.send("build")["stages"][0]["steps"] == []


def test_the_log_cannot_drive_the_terminal(client):
    client.log = ["[1/1] a\x1b]0;title\x07\rb\u202ec\x9b"]
    client.write({"Dockerfile": "FROM scratch"})
    (line,) = client.run("build", "t").stderr.splitlines()
    assert line.startswith("[1/1] a") and line.isascii() and line.isprintable()


# ---- The context ----


def test_an_archive_changes_only_with_content_and_permissions_and_is_sent_once(client):
    odd = "app/" + "é" * 120 + "/" + os.fsdecode(b"\xff")
    client.write({"app/b": "B", "app/a": "A", odd: ""})
    assert client.copied(".")[-1] == odd.replace("app", "context")
    first = client.sent

    shutil.rmtree(client.folder / "app")
    client.write({odd: "", "app/a": "A", "app/b": "B"})
    os.utime(client.folder / "app/a", (5, 5))
    client.copied(".")
    assert client.sent == first
    assert "PUT" not in {each.method for each in client.mock.requests}

    (client.folder / "app/a").chmod(0o755)
    client.copied(".")
    assert len(client.blobs) == 2


def test_wildcards_and_dockerignore_choose_the_files(client):
    names = ["a.c", "b.c", "[id].js", "lib/c.c", "lib/c.o", "out/keep/x", "out/drop/y"]
    client.write({f"app/{name}": "" for name in names})
    client.write({"app/.dockerignore": "**/*.o\nb.c\nout\n!out/*/x\n.dockerignore"})

    assert client.copied("*.c */*.c absent* [id].js") == ["a.c", "c.c", "[id].js"]
    assert client.copied("/lib/ out") == ["lib", "lib/c.c", "out", "out/keep", "out/keep/x"]
    assert client.copied("absent*") == []
    assert (
        "line 2: no file in the context"
        in client.run("build", "t", "app", "-f", "Dockerfile").stderr
    )

    client.write({"Dockerfile": "FROM scratch\nCOPY b.c /"})
    assert "left out by .dockerignore" in client.refused("build", "app", "-f", "Dockerfile")
    client.write({"Dockerfile.dockerignore": "a.c"})
    assert client.copied("*.c") == ["b.c"]


def test_nothing_outside_the_context_is_read(client):
    client.write({"outside/canary": "sesame", "app/in/file": "inside", "app/.env": "sesame"})
    client.write({"app/.dockerignore": ".env"})
    links = {"up": "../outside", "far": client.folder / "outside/canary", "near": "in/../in/file"}
    for name, target in (links | {"loop": "loop", "alias": ".env"}).items():
        (client.folder / "app" / name).symlink_to(target)
    with socket.socket(socket.AF_UNIX) as left, contextlib.chdir(client.folder / "app"):
        left.bind("socket")

    assert "context/socket" not in client.copied(".")
    entries = {entry.name: entry for entry, _ in client.archive(client.sent["recipe"]["steps"][0])}
    assert entries["context/up"].linkname == "../outside"
    assert client.copied("near") == ["near"]
    assert client.archive(client.sent["recipe"]["steps"][0])[0][1] == b"inside"
    assert not any(b"sesame" in blob for blob in client.blobs.values())

    reasons = dict.fromkeys(["../outside", "up/canary", "far", "u*/*"], "outside the")
    for source, reason in (reasons | {"loop": "loop of", "alias": "left out"}).items():
        client.write({"Dockerfile": f"FROM scratch\nCOPY {source} /"})
        assert reason in client.refused("build", "app", "-f", "Dockerfile")


# ---- Saved images ----

SHARED = layer({"shared": b"1"})
ONE = Image([SHARED, layer({"one": b""}), SHARED])
TWO = Image([SHARED])


def blobs_sent(client, *words, **options):
    origin = client.send("import", *words, **options)["origin"]["from_layers"]
    return [client.blobs[name] for name in (origin["config_sha256"], *origin["layer_sha256s"])]


@pytest.mark.parametrize("name", ["saved.tar", "saved.tar.gz", "./saved"])
@pytest.mark.parametrize("form", ["layout", "docker save"])
def test_one_of_several_images_is_chosen_by_name(client, form, name):
    files = {"layout": images.layout, "docker save": images.docker_save}[form]
    write = images.write_tar if ".tar" in name else images.write_folder
    write(client.folder / name, files({"one:latest": ONE, "two:v2": TWO}))

    assert "choose with --image: one:latest, two:v2" in client.refused("import", name)
    assert "but one:latest" in client.refused("import", name, "--image", "x", status=NO_SUCH_THING)
    assert blobs_sent(client, name, "--image", "one") == ONE.blobs
    assert blobs_sent(client, name, "--image", "two:v2") == TWO.blobs


def test_an_old_docker_save_has_plain_layers_and_links_and_may_be_piped(client):
    path = images.write_tar(client.folder / "old.gz", images.docker_save({"a": ONE}, old=True))
    reading, writing = os.pipe()
    with open(reading) as pipe:
        with open(writing, "wb") as source:
            source.write(path.read_bytes())
        assert blobs_sent(client, "/dev/stdin", stdin=pipe) == [ONE.config, *ONE.layers]


def test_a_layout_gives_this_hosts_platform(client):
    foreign = Image([SHARED], architecture="s390x")
    images.write_folder(client.folder / "both", images.layout({"v": Index([foreign, ONE])}))
    assert blobs_sent(client, "both/") == ONE.blobs
    assert "could be a path or an image" in client.refused("import", "both")

    images.write_folder(client.folder / "other", images.layout({"v": Index([foreign])}))
    assert "but for linux/s390x" in client.refused("import", "./other", status=NO_SUCH_THING)


def test_a_damaged_or_deceitful_file_is_refused(client):
    files = images.layout({"a": ONE})
    damaged = {path: b"x" if each == ONE.compressed[1] else each for path, each in files.items()}
    images.write_tar(client.folder / "a.tar", damaged)
    assert "does not match its digest" in client.refused("import", "a.tar", status=FAILED)

    client.write({"a.tar": layer(files)[:700], "b.tar": layer({"bin/sh": b""})})
    assert "not a whole tar" in client.refused("import", "a.tar")
    assert "neither index.json nor manifest.json" in client.refused("import", "b.tar")

    client.write({"secret": "sesame", "saved/c": TWO.config})
    (client.folder / "saved/link").symlink_to("../secret")
    for name in ("../secret", "link"):
        client.write({"saved/manifest.json": json.dumps([{"Config": "c", "Layers": [name]}])})
        assert "outside" in client.refused("import", "./saved")


# ---- Credentials ----


def test_only_the_credentials_of_the_registries_in_use_are_sent(client):
    hosts = ["https://index.docker.io/v1/", "a.test", "unused.test"]
    auths = {host: {"auth": base64.b64encode(f"me:p:{host}".encode()).decode()} for host in hosts}
    client.write({"docker/config.json": json.dumps({"auths": auths}), "password": "tÿped\r\n"})
    client.write({"Dockerfile": "FROM unused.test/x\nFROM a.test/x\nCOPY --from=tools / /"})

    def sent(*flags):
        client.send("build", *flags)
        return {tuple(each.values()) for each in client.sent["registry_credentials"]}

    hub = ("docker.io", "me", f"p:{hosts[0]}")
    assert sent() == {hub, ("a.test", "me", "p:a.test")}
    flags = ["--registry-user", "you", "--registry-password-file", "password"]
    assert "say with --registry" in client.refused("build", *flags)
    assert sent(*flags, "--registry", "a.test") == {hub, ("a.test", "you", "tÿped")}
