"""Fixtures for the black-box tests, which run the built programs and real VMs.

BERTH_BUILD_DIR       where `berth` is; build/ by default
BERTH_DEADLINE_SCALE  multiplies every deadline, for slow machines
BERTH_TEST_DIR        where data folders go; /var/tmp by default
BERTH_EXPECT_ACCELERATOR  if set, every sandbox must report it

Other BERTH_* variables, such as BERTH_RUNTIME, reach the servers unchanged.
"""

import contextlib
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.server import Server  # noqa: E402
from harness.waiting import scaled  # noqa: E402
from harness.watchdog import Watchdog, sweep  # noqa: E402

# The servers that a test uses, each with the length that its log had when the test began.
LOGS = pytest.StashKey[list]()


def pytest_collection_modifyitems(config, items):
    for item in items:
        item.add_marker(
            pytest.mark.timeout(scaled(float(config.getini("timeout"))), func_only=True)
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        for server, start in item.stash.get(LOGS, []):
            if server.log_path.exists():
                report.sections.append((f"log of {server.data_dir}", server.log[start:]))
    return report


def show_log_on_failure(request, server):
    request.node.stash.setdefault(LOGS, []).append((server, len(server.log)))


@pytest.fixture(scope="session")
def watchdog():
    with contextlib.closing(Watchdog()) as started:
        yield started


@pytest.fixture(autouse=True)
def _feed_watchdog(watchdog):
    watchdog.feed()


@pytest.fixture
def scratch(watchdog):
    """An empty folder. Any VM recorded under it is ended with the test."""
    folder = Path(tempfile.mkdtemp(prefix="", dir=watchdog.folder))
    yield folder
    sweep(folder)


@pytest.fixture
def new_server(request, watchdog):
    """Makes a Server, not yet started: `new_server("--max-sandboxes", "1").start()`."""
    with contextlib.ExitStack() as servers:

        def make(*flags, **options):
            made = Server(watchdog.folder, *flags, **options)
            servers.callback(made.close)
            show_log_on_failure(request, made)
            return made

        yield make


@pytest.fixture
def fresh_server(new_server):
    """A ready server for this test alone, which may stop, kill and restart it."""
    return new_server().start()


@pytest.fixture(scope="session")
def _shared_server(watchdog):
    with contextlib.closing(Server(watchdog.folder, "--ephemeral")) as shared:
        yield shared.start()


@pytest.fixture
def server(request, _shared_server):
    """The server that this worker's tests share. Each finds no sandboxes and no snapshots."""
    show_log_on_failure(request, _shared_server)
    yield _shared_server
    _shared_server.delete_everything()


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def sandbox(server):
    """A running sandbox of the default size, for this test alone."""
    return server.create()
