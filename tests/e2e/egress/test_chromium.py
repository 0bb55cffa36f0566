"""Debian's Chromium inside a sandbox: the whole browser, and the headless shell."""

import base64
import itertools
import json
import struct
import zlib

import pytest

from gateway_ends import policy
from harness import bundles
from harness.files import Files
from harness.ports import Way
from harness.waiting import scaled, wait_until

pytestmark = [pytest.mark.heavy, pytest.mark.slow, pytest.mark.timeout(900)]

PATIENCE = 300

# Chromium's helpers give up after 15 s without their parent, which emulation can take.
FLAGS = "--disable-gpu --ipc-connection-timeout=600"
SHELL = f"chromium-headless-shell {FLAGS}"
BROWSER = f"/usr/lib/chromium/chromium --headless --disable-background-networking {FLAGS}"
PAGE = "<title>Hello</title><body style='background:#00f'><script>answer = 6 * 7</script>"


@pytest.fixture(scope="session")
def packages(_shared_server):
    return bundles.bundle(
        _shared_server, "chromium", "chromium-headless-shell", "fonts-dejavu-core"
    )


@pytest.fixture(scope="module")
def sandbox(packages, enclosed):
    sandbox = enclosed.create(network_policy=policy("a.test"), resources={"memory_mib": 1024})
    bundles.install(sandbox, packages)
    return sandbox


class Page:
    def __init__(self, socket):
        self.socket = socket
        self.numbers = itertools.count(1)

    def call(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(scaled(PATIENCE)))).get("id") != number:
            pass
        return reply["result"]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression)["result"]["value"]


def first_pixel(png):
    """No filter changes it, since it has no neighbour above or to the left."""
    return zlib.decompressobj().decompress(png.partition(b"IDAT")[2], 4)[1:]


def test_a_cdp_session_drives_the_browser_even_after_a_suspend(world, sandbox):
    Files(sandbox).put("index.html", PAGE.encode()).expect(200)
    sandbox.spawn("exec python3 -um http.server -b 127.0.0.1 8000", until=b"Serving")
    browser = sandbox.command(f"exec {SHELL} --remote-debugging-port=9222 about:blank 2>&1")
    with browser.attach() as stream:
        while b"DevTools listening" not in stream.stdout:
            assert stream.read(PATIENCE), stream

    way = Way.by_session(sandbox, 9222, "cdp")
    url = wait_until(lambda: way.get("/json/list").json, "there is a page", PATIENCE)[0][
        "webSocketDebuggerUrl"
    ]
    with way.websocket(url.partition(way.prefix)[2], ping_interval=None) as socket:
        page = Page(socket)
        page.call("Page.navigate", url="http://127.0.0.1:8000/")
        wait_until(lambda: page.evaluate("typeof answer") == "number", "it has loaded", PATIENCE)
        assert page.evaluate("document.title + answer") == "Hello42"

        clip = {"x": 0, "y": 0, "width": 320, "height": 200, "scale": 1}
        image = base64.b64decode(page.call("Page.captureScreenshot", clip=clip)["data"])
        assert image.startswith(b"\x89PNG") and struct.unpack(">II", image[16:24]) == (320, 200)
        assert first_pixel(image) == b"\0\0\xff"

        sandbox.act("suspend")
        sandbox.act("wake")
        assert page.evaluate("++answer") == 43


def load(sandbox, program, user, **fields):
    """Chromium refuses to use its own sandbox as root."""
    flags = "--no-sandbox" if user == "root" else ""
    command = sandbox.command(f"{program} {flags} --dump-dom https://a.test", user=user, **fields)
    return command.attach().finish(PATIENCE)


def test_the_shell_does_not_trust_the_gateway_from_a_home_that_was_not_prepared(world, sandbox):
    result = load(sandbox, SHELL, "user", env={"HOME": sandbox.output("mktemp -d")})
    assert b"net_error -202" in result.stderr, "ERR_CERT_AUTHORITY_INVALID"
    assert world.requests("a.test") == []


@pytest.mark.parametrize(
    ("program", "user"),
    [(SHELL, "user"), (SHELL, "root"), (BROWSER, "user")],
    ids=["shell-user", "shell-root", "browser-user"],
)
def test_chromium_trusts_the_gateway(world, sandbox, program, user):
    result = load(sandbox, program, user)
    assert b"this is a.test" in result.stdout, result
    assert any(each.is_tls for each in world.requests("a.test"))
