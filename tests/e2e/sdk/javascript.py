"""Runs the node:test files in js/, which inherit the caller's namespace and E2B_* variables."""

import os
import re
import subprocess
from pathlib import Path

from harness.server import ROOT
from harness.waiting import SCALE, scaled

NODE = ROOT / ".node" / "bin" / "node"
FOLDER = Path(__file__).parent / "js"


def run_javascript(name, seconds=240, **variables):
    """Every test in js/NAME.test.js must pass. `variables` are added to its environment."""
    assert NODE.exists() and (FOLDER / "node_modules").exists(), "scripts/test installs these"
    result = subprocess.run(
        [NODE, "--test-reporter=tap", f"{name}.test.js"],
        cwd=FOLDER,
        env=os.environ | {"BERTH_DEADLINE_SCALE": str(SCALE)} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=scaled(seconds),
    )

    print(result.stdout)
    assert result.returncode == 0, re.findall(r"^\s*not ok \d+ - (.*)", result.stdout, re.M)
    assert re.search(r"^# pass [1-9]", result.stdout, re.M), "no test ran"
