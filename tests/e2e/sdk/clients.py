"""What a client of E2B needs in order to use a test's server."""

import json
import os
import subprocess

from harness.client import Client
from harness.server import BERTH


def variables(server):
    """As `berth env` gives them."""
    printed = subprocess.check_output(
        [BERTH, "env", "--json"], env=os.environ | server.client_environment()
    )
    return {name: value for name, value in json.loads(printed).items() if name.startswith("E2B_")}


def control_plane(server):
    """For requests that no SDK would make."""
    return Client(server.api.url, server.token)
