"""A look into a release's disk, which costs no boot. The disks are the tests' own."""

import hashlib
import json
import mmap
import os
import subprocess

from harness.templates import ADMIN

_PATH = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


def make_unbooted_template(server, name):
    """Its builds end without the boot that makes a snapshot for sandboxes."""
    server.api.post(f"{ADMIN}/templates", {"name": name}).expect(201)
    path = f"{ADMIN}/templates/{name}/base-snapshot-policy"
    server.api.request("PATCH", path, {"ensure_base_snapshot": False}).expect(200)


class RootDisk:
    def __init__(self, server, digest):
        manifest = server.data_dir / "manifests" / digest.removeprefix("sha256:")
        self.manifest = json.loads(manifest.read_text())
        self.path = server.data_dir / "blobs" / self.manifest["root"].removeprefix("sha256:")

    def _ask(self, request):
        command = ["debugfs", "-R", request, self.path]
        return subprocess.run(command, capture_output=True, check=True, env=_PATH).stdout

    def read(self, path):
        return self._ask(f"cat {path}")

    def md5(self, path):
        command = ["debugfs", "-R", f"cat {path}", self.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=_PATH) as reader:
            return hashlib.file_digest(reader.stdout, "md5").hexdigest()

    def names(self, folder):
        rows = [line.split("/") for line in self._ask(f"ls -p {folder}").decode().split()]
        return {row[5] for row in rows if row[1] != "0"} - {".", ".."}

    def holds(self, content):
        """Anywhere, even in blocks that are free."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as all_:
            return all_.find(content) >= 0

    def check(self):
        result = subprocess.run(["e2fsck", "-fn", self.path], capture_output=True, env=_PATH)
        assert result.returncode == 0, result.stdout.decode()
