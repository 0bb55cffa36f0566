"""What a newcomer does first, and the benchmark of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.server import BUILD_DIR, ROOT
from harness.waiting import PATIENCE, scaled


def test_first_example_in_the_docs_runs_with_no_dns(enclosed, world):
    """A host with no wildcard DNS needs no edits to run a command through the SDK."""
    blocks = re.findall(r"(?:^    .*\n)+", (ROOT / "docs" / "cli.md").read_text(), re.M)
    (script,) = [block for block in blocks if "from e2b import" in block]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("E2B_")}
    path = f"{BUILD_DIR}:{Path(sys.executable).parent}:{os.environ['PATH']}"

    printed = subprocess.check_output(
        ["sh", "-e", "-c", re.sub(r"(?m)^    ", "", script)],
        env=inherited | {"PATH": path, "BERTH_DATA_DIR": str(enclosed.data_dir)},
        timeout=scaled(PATIENCE),
    )

    assert printed.strip() == b"ok"
    assert not world.resolver.queries


@pytest.mark.heavy
def test_benchmark_reaches_its_verdicts():
    command = [sys.executable, ROOT / "bench" / "sdk.py", "--rounds=1"]

    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)

    print(result.stdout)
    verdicts = re.findall(r"^(met|MISSED) ", result.stdout, re.M)
    assert len(verdicts) == 2
    assert result.returncode == ("MISSED" in verdicts)
