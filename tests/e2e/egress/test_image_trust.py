"""A template that is made from an image trusts the gateway as the seed does."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gateway_ends import policy
from harness import images, templates

pytestmark = [pytest.mark.heavy, pytest.mark.slow]


@pytest.fixture(scope="session")
def image():
    """BusyBox and the host's curl, with no certificates at all."""
    curl = shutil.which("curl") or pytest.skip("needs curl")
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", curl], text=True))
    files = {path[1:]: images.File(Path(path).read_bytes(), 0o755) for path in [curl, *libraries]}
    return images.Image([images.busybox_layer(), images.layer(files)], user="app")


def test_an_image_with_no_roots_is_given_the_authority(image, enclosed, world):
    templates.build(enclosed, "bare", templates.recipe(templates.origin_of(enclosed, image)))
    sandbox = enclosed.create(template="bare", network_policy=policy("a.test"))
    for user in ("app", "root"):
        assert sandbox.output("curl -sS https://a.test", user=user) == "this is a.test"
        assert sandbox.output("stat -c %U ~/.pki/nssdb/pkcs11.txt", user=user) == user
    assert sandbox.server.api.get(f"{sandbox.path}/diff").expect(200)["data"] == []

    sandbox.delete()
    templates.delete(enclosed, "bare")
