"""scripts/build-templates, as far as it goes without a server."""

import os
import re
import subprocess

from harness.server import BUILD_DIR, ROOT


def origins(*arguments):
    command = [ROOT / "scripts" / "build-templates", *arguments, "--print-recipe"]
    environment = os.environ | {"BERTH_BUILD_DIR": str(BUILD_DIR)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return re.findall(r'"base": ?"(.*?)"', result.stdout)


def test_both_recipes_are_valid_and_the_first_origin_can_be_replaced():
    assert origins() == ["seed", "base"]
    assert origins("--from", "mine:v1", "--allow", "a.test") == ["mine:v1", "base"]
