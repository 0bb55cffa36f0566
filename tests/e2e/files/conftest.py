"""The tests of a module share one sandbox, and each has an empty home in it."""

import contextlib

import pytest

from harness.files import Files


@pytest.fixture(scope="module")
def _shared_sandbox(_shared_server):
    sandbox = _shared_server.create()
    yield sandbox
    sandbox.delete()


@pytest.fixture
def files(show_log, _shared_sandbox):
    show_log(_shared_sandbox.server)
    yield Files(_shared_sandbox)
    _shared_sandbox.output("rm -rf /home/user/*", user="root")


@pytest.fixture
def guest(files):
    return files.sandbox


@pytest.fixture
def own_files(show_log, _shared_server):
    """Of a sandbox for this test alone."""
    show_log(_shared_server)
    with contextlib.ExitStack() as stack:
        sandbox = _shared_server.create()
        stack.callback(sandbox.delete)
        yield Files(sandbox)
