"""Chromium, in the namespace of the enclosed server, from which only mocks can be reached."""

import pytest

from browsing import Tab, chromium


@pytest.fixture(scope="module")
def browser(enclosed):
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_tab(browser, enclosed, show_log, request):
    """Makes a Tab that nobody has logged in to. The test fails if one saw anything wrong."""
    # These are set up first so that they end last: a page that outlived them would log errors.
    for name in {"tenant", "new_server"}.intersection(request.fixturenames):
        request.getfixturevalue(name)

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
