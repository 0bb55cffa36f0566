"""Chromium, in the namespace of the enclosed server, from which only mocks can be reached."""

import pytest
from playwright.sync_api import expect, sync_playwright

from browsing import Tab
from harness.programs import require
from harness.waiting import PATIENCE, scaled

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


# Playwright keeps an event loop running on this thread, which other files' tests must not find.
@pytest.fixture(scope="module")
def browser(enclosed):
    expect.set_options(timeout=scaled(PATIENCE) * 1000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=require("chromium"), args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def new_tab(browser, enclosed, show_log):
    """Makes a Tab that nobody has logged in to. The test fails if one saw anything wrong."""
    show_log(enclosed)
    tabs = []

    def make(server=enclosed, **options):
        tabs.append(Tab(browser, server, **options))
        return tabs[-1]

    yield make
    problems = [problem for each in tabs for problem in each.close()]
    assert problems == []


@pytest.fixture
def tab(new_tab):
    """Logged in with the admin token."""
    return new_tab().log_in()
