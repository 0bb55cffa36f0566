"""Settings with which a cluster's worker must not start. None of these gets as far as a VM."""

import secrets

import pytest

from harness.postgres import Postgres
from harness.program import finish, mock_server

USAGE = 2


@pytest.fixture
def worker(launch, scratch):
    """Starts a worker that must end with `status`, and returns its stderr."""
    key = scratch / "key"
    key.touch(0o600)
    key.write_text(secrets.token_hex(32))

    def run(status, database_url, *flags):
        role = ("--role", "worker", "--key-file", key, "--data-dir", scratch / "data")
        ports = ("--listen", "127.0.0.1:0", "--cluster-listen", "127.0.0.1:0")
        login = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
        result = finish(
            launch("serve", *role, *ports, *flags, env={"DATABASE_URL": database_url, **login})
        )
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


def test_a_worker_that_s3_refuses_does_not_join(worker, scratch):
    absent = (404, {}, b"<Code>NoSuchBucket</Code>")
    with Postgres(scratch) as database, mock_server(lambda _: absent) as (url, _):
        assert "make the bucket" in worker(1, database.url, "--s3-url", f"{url}/bucket")
        assert database.query("SELECT count(*) FROM nodes") == [["0"]]


@pytest.mark.parametrize("address", ["0.0.0.0:8070", "127.0.0.1:0"])
def test_a_worker_needs_an_address_that_can_be_dialled(worker, address):
    flags = ("--s3-url", "http://127.0.0.1:1/bucket", "--cluster-address", address)
    assert f"cannot connect to {address}" in worker(USAGE, "postgresql://127.0.0.1:1/", *flags)
