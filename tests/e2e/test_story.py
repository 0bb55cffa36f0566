"""A day's work with the `berth` program: one's own image, a repository, a shell, a web app."""

import contextlib
import http.client
import os
import shlex
import subprocess

import pytest

from harness.images import busybox_layer
from harness.program import finish
from harness.server import BERTH
from harness.waiting import PATIENCE, scaled, wait_until

DOCKERFILE = """\
FROM scratch
ADD busybox.tar /
COPY serve /opt/web/bin/
RUN chmod +x /opt/web/bin/serve && mkdir /srv && chown app /srv
ENV PATH=/opt/web/bin:/bin PORT=8000
USER app
WORKDIR /srv
"""

SERVE = '#!/bin/sh\nexec httpd -p "127.0.0.1:$PORT" -h "$1"\n'


class Tmux:
    """One window, on a tmux server of its own."""

    def __init__(self, socket, command, environment):
        self.prefix = ["tmux", "-S", socket, "-f", "/dev/null"]
        self.environment = os.environ | environment | {"SHELL": "/bin/sh"}
        self("new-session", "-d", "-x", "100", "-y", "30", command)

    def __call__(self, *words):
        return subprocess.check_output([*self.prefix, *words], env=self.environment, text=True)

    def close(self):
        self("kill-server")

    def enter(self, line):
        self("send-keys", "-l", line + "\r")

    def expect(self, text):
        try:
            wait_until(lambda: text in self("capture-pane", "-p"), f"the window shows {text!r}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}:\n{self('capture-pane', '-p')}") from None


def git(repository, *words):
    identity = ["-c", "user.name=Someone", "-c", "user.email=someone@example.test"]
    return subprocess.check_output(["git", "-C", repository, *identity, *words], text=True)


@pytest.fixture
def context(scratch):
    folder = scratch / "image"
    folder.mkdir()
    (folder / "Dockerfile").write_text(DOCKERFILE)
    (folder / "busybox.tar").write_bytes(busybox_layer())
    (folder / "serve").write_text(SERVE)
    return folder


@pytest.fixture
def repository(scratch):
    folder = scratch / "site"
    folder.mkdir()
    (folder / "index.html").write_text("<h1>A draft</h1>\n")
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Begin")
    return folder


def work_in(window):
    window.expect("/srv $")
    window.enter("vi site/index.html")
    window.expect("<h1>A draft</h1>")
    window.enter(":s/A draft/Finished/")
    window.expect("<h1>Finished</h1>")
    window.enter(":wq")
    window.expect("/srv $")

    window.enter("serve site; top")
    window.expect("httpd -p 127.0.0.1:8000")
    window("send-keys", "C-c")
    window.expect("/srv $")

    window("resize-window", "-x", "90", "-y", "25")
    window.enter("until [ $(stty size | tr ' ' x) = 25x90 ]; do :; done; id -un >site/by; exit 3")
    window.expect("the shell ended with 3")


@pytest.mark.heavy
def test_an_image_a_repository_a_shell_a_web_app_and_the_results(
    fresh_server, launch, scratch, context, repository
):
    environment = fresh_server.client_environment()

    def berth(*words):
        result = finish(launch(*words, env=environment))
        assert result.returncode == 0, result.stderr

    berth("template", "build", "web", context)
    berth("create", "--template", "web", "--name", "work")
    berth("cp", repository, "work:/srv")

    command = f'{shlex.quote(str(BERTH))} shell work; echo "the shell ended with $?"; read _'
    with contextlib.closing(Tmux(scratch / "tmux", command, environment)) as window:
        work_in(window)

    forward = launch("forward", "work", "0:8000", env=environment)
    address = forward.stdout.readline().decode().split()[0]
    browser = http.client.HTTPConnection(address, timeout=scaled(PATIENCE))
    with contextlib.closing(browser):
        browser.request("GET", "/")
        assert browser.getresponse().read() == b"<h1>Finished</h1>\n"

    results = scratch / "results"
    berth("cp", "work:/srv/site", results)
    assert git(results, "status", "--short").splitlines() == [" M index.html", "?? by"]
    assert (results / "index.html").read_text() == "<h1>Finished</h1>\n"
    assert (results / "by").read_text() == "app\n"
