"""A tab of the browser with the console in it, used as a person would."""

import contextlib
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from harness.programs import require
from harness.waiting import PATIENCE, scaled, wait_until

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]

WIDE = {"width": 1280, "height": 800}
NARROW = {"width": 390, "height": 844}

SECTIONS = ["sandboxes", "snapshots", "templates", "volumes", "pools", "nodes", "keys", "secrets"]
SECTIONS += ["api"]
SANDBOX_TABS = ["terminal", "files", "processes", "snapshots", "network", "audit"]

# A browser logs each reply that is an error. These two are answers: the sandbox has no policy, and
# it stopped running after the page last looked.
ORDINARY_REFUSALS = [r"404 .*/network-policy$", r"409 .*/stats$"]


@contextlib.contextmanager
def chromium():
    """It is in the calling thread's network namespace, which must be one of the tests' own.

    Playwright keeps an event loop running on that thread, which other files' tests must not find.
    """
    expect.set_options(timeout=scaled(PATIENCE) * 1000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=require("chromium"), args=FLAGS)
        with contextlib.closing(launched):
            yield launched


class Tab:
    def __init__(self, browser, server, viewport=WIDE, **options):
        self.server = server
        self.url = f"{server.api.url}/console/"
        self.context = browser.new_context(viewport=viewport, reduced_motion="reduce", **options)
        self.context.set_default_timeout(scaled(PATIENCE) * 1000)
        self.page = self.context.new_page()
        self.problems = []
        self.expected = list(ORDINARY_REFUSALS)

        # Chromium also logs whatever the content policy or Trusted Types stop.
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.problems.append(f"thrown: {error.stack}"))
        self.page.on("dialog", lambda dialog: self.problems.append(f"dialog: {dialog.message}"))
        self.page.on("websocket", lambda socket: self._check_origin(socket.url, server.data_plane))
        self.context.on("request", lambda request: self._check_origin(request.url, server.api))

    def _note_message(self, message):
        text = f"{message.text} {message.location['url']}"
        if message.type == "error" and not any(re.search(each, text) for each in self.expected):
            self.problems.append(text)

    def _check_origin(self, url, client):
        if urlsplit(url.removeprefix("blob:")).netloc != urlsplit(client.url).netloc:
            self.problems.append(f"a request to {url}")

    def close(self):
        """Returns all that went wrong in it."""
        if self.context.cookies():
            self.problems.append("it has cookies")
        self.context.close()
        return self.problems

    def log_in(self, token=None):
        self.page.goto(self.url)
        self.click("With a token")
        self.page.get_by_label("Token", exact=True).fill(token or self.server.token)
        self.click("Log in")
        expect(self.page.get_by_role("heading", name="Sandboxes", exact=True)).to_be_visible()
        return self

    def visit(self, place):
        """Returns once all of the page has loaded."""
        self.page.evaluate(
            """place => new Promise((resolve) => {
                if (location.hash === place) resolve();
                addEventListener("hashchange", () => resolve(), {once: true});
                location.hash = place;
            })""",
            f"#/{place}",
        )
        expect(self.page.locator(".skeleton")).to_have_count(0)

    def open_sandbox(self, sandbox, tab=""):
        self.visit(f"sandboxes/{sandbox.id}/{tab}".rstrip("/"))

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def row(self, text):
        return self.page.locator("tbody tr", has_text=text)

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def choose(self, item, within):
        """From the menu of a row, or of a heading."""
        within.locator("[aria-haspopup]").click()
        self.page.get_by_role("menuitem", name=item).click()

    def fill(self, **fields):
        for name, value in fields.items():
            self.dialog.locator(f"[name={name}]").fill(str(value))

    def answer(self, verb, **fields):
        """Fills the dialog's form in, and waits for it to succeed."""
        self.fill(**fields)
        submit = self.dialog.locator("form .primary")
        expect(submit).to_have_text(verb)
        submit.click()
        expect(self.dialog.locator("form:not(:has([role=alert]))")).to_have_count(0)
        assert self.dialog.get_by_role("alert").all_inner_texts() == []

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def type_line(self, line):
        expect(self.page.locator(".terminal-pane .status")).to_have_text("Connected")
        self.page.locator(".xterm").click()
        self.page.keyboard.type(line + "\n")

    def terminal_shows(self, text):
        def look():
            self.click("Show as text")
            shown = self.dialog.locator("pre").inner_text()
            self.page.keyboard.press("Escape")
            return text in shown

        wait_until(look, f"the terminal shows {text!r}")
