"""What a client of E2B needs in order to use a test's server."""

from harness.client import Client


def variables(server):
    return {
        "E2B_API_URL": server.api.url,
        "E2B_SANDBOX_URL": server.data_plane.url,
        "E2B_VOLUME_API_URL": server.data_plane.url,
        "E2B_API_KEY": f"e2b_{server.token}",
        "E2B_DOMAIN": "localhost",
    }


def control_plane(server):
    """For requests that no SDK would make."""
    return Client(server.api.url, server.token)
