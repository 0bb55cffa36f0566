"""Programs that only some tests need, which scripts/test installs."""

import glob
import os
import shutil

import pytest


def require(name: str) -> str:
    """The program's path. Without it the test is skipped, or in CI fails."""
    # Debian keeps PostgreSQL's server out of PATH.
    postgres = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    path = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *postgres]))
    if path:
        return path
    reason = f"{name} is not installed; scripts/test installs it where it can"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
