"""The commands that the README gives."""

import re

from harness.server import ROOT


def blocks(language):
    """The lines of each fenced block in that language."""
    text = (ROOT / "README.md").read_text()
    return [
        each.splitlines() for each in re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
    ]
