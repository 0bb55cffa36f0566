"""Pages for the mock site that play a package mirror and a forge."""

import gzip
import hashlib
import os
import subprocess
import zipfile
from urllib.parse import urlsplit

WHEEL = "sample-1.0-py3-none-any.whl"
CONTROL = "Package: sample\nVersion: 1\nArchitecture: all\n"
PIP_INSTALL = "pip install -q --disable-pip-version-check -i https://a.test/index -t lib sample"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert result.returncode == 0, result
    return result.stdout


def files_in(folder):
    """Serves /SEGMENT/x from folder/SEGMENT/x."""

    def page(request):
        path = folder / request.path.lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return 404, {}, b""
        kind = "text/html" if path.suffix == ".html" else "application/octet-stream"
        return 200, {"content-type": kind}, path.read_bytes()

    return page


def requiring(authorization, page):
    def guarded(request):
        allowed = request.headers.get("authorization") == authorization
        return page(request) if allowed else (401, {}, b"who are you?")

    return guarded


def make_repository(path):
    """Its one file is `data`, which is returned."""
    data = os.urandom(200_000)
    run("git", "init", "--initial-branch=main", path)
    (path / "data").write_bytes(data)
    run("git", "add", "data", cwd=path)
    run("git", "-c", "user.name=test", "-c", "user.email=test@a.test", "commit", "-m.", cwd=path)
    return data


def repositories_in(folder):
    """Git's own server for HTTP."""

    def page(request):
        variables = {
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlsplit(request.target).query,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        output = run("git", "http-backend", input=request.body, env=os.environ | variables)
        head, _, body = output.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().lower().splitlines()), body

    return page


def make_python_index(folder):
    """It has the package `sample`."""
    (folder / "sample").mkdir(parents=True)
    (folder / "sample" / "index.html").write_text(f'<!DOCTYPE html><a href="{WHEEL}">{WHEEL}</a>')
    with zipfile.ZipFile(folder / "sample" / WHEEL, "w") as wheel:
        wheel.writestr("sample.py", "installed")
        about = "sample-1.0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "".join(f"{each},,\n" for each in wheel.namelist()))


def make_debian_package(folder):
    """Returns the bytes of `sample`, whose one file is /usr/share/sample."""
    for name, text in {"DEBIAN/control": CONTROL, "usr/share/sample": "from apt"}.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    run("dpkg-deb", "--root-owner-group", "--build", folder)
    return folder.with_suffix(".deb").read_bytes()


def make_apt_source(folder, package=None):
    """A flat one, with the package `sample`, which is noise unless given. Returns its bytes."""
    package = package or os.urandom(1000)
    folder.mkdir(parents=True)
    (folder / "sample.deb").write_bytes(package)
    digest = hashlib.sha256(package).hexdigest()
    index = f"{CONTROL}Filename: sample.deb\nSize: {len(package)}\nSHA256: {digest}\n"
    (folder / "Packages.gz").write_bytes(gzip.compress(index.encode()))
    return package
