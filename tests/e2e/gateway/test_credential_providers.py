"""A value on its way from its store to an origin, through a real server and a running sandbox.

The server, and moto in the place of AWS, run in the rig's host namespace."""

import contextlib
import json
import socket
import subprocess
import sys

import pytest

from egress_rig import RESOLVER
from harness.waiting import wait_until

ROUTE = "/v1/credential-references"
MOTO = ("127.0.0.1", 5000)
MOTO_URL = "http://{}:{}".format(*MOTO)
ALLOW_ALL = {"Effect": "Allow", "Action": "*", "Resource": "*"}


def aws_client(service, key_id, key):
    import boto3.session  # It takes a second, which other tests need not wait.

    config = boto3.session.botocore.config.Config(proxies={})
    session = boto3.session.Session(key_id, key, region_name="eu-west-1")
    return session.client(service, endpoint_url=MOTO_URL, config=config)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture
def inside(network):
    with network.host.entered():
        yield


@pytest.fixture
def aws_account(inside):
    """A key's id and secret. After the three calls that make it, moto checks every signature."""
    command = ["setpriv", "--pdeathsig", "KILL", sys.executable, "-m", "moto.server"]
    command += ["-H", MOTO[0], "-p", str(MOTO[1])]
    env = {"INITIAL_NO_AUTH_ACTION_COUNT": "3", "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, env=env) as moto, contextlib.ExitStack() as ending:
        ending.callback(moto.kill)
        wait_until(lambda: is_listening(MOTO), "moto listens")

        iam = aws_client("iam", "unchecked", "unchecked")
        iam.create_user(UserName="berth")
        policy = json.dumps({"Version": "2012-10-17", "Statement": [ALLOW_ALL]})
        iam.put_user_policy(UserName="berth", PolicyName="all", PolicyDocument=policy)
        key = iam.create_access_key(UserName="berth")["AccessKey"]
        yield key["AccessKeyId"], key["SecretAccessKey"]


def policy_with(**headers):
    rule = {
        "rule_id": "both",
        "destination": {"exact_host": "a.test"},
        "supported_http_methods": ["GET"],
        "credential_header_bindings": [
            {"header_name": name, "credential_reference_id": id} for name, id in headers.items()
        ],
    }
    egress = {"default_action": "deny", "allow": [{"domain": "a.test"}]}
    return {"egress": egress, "network_credential_rules": [rule]}


def head_at(origin, sandbox):
    """The lines of the request that the origin gets when the guest asks it for something."""
    with sandbox.command(["curl", "-sS", "--http1.1", "https://a.test/"]).attach() as stream:
        end = origin.next()
        head = end.recv(65536).decode()
        end.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        assert stream.finish().outcome == ("exited", 0)
    return set(head.split("\r\n"))


@pytest.mark.heavy
def test_new_values_reach_a_running_sandbox_and_a_withdrawn_one_stops(
    _shared_server, network, resolver, listen, aws_account, warm_server
):
    aws = aws_client("secretsmanager", *aws_account)
    arn = aws.create_secret(Name="forge", SecretString="hush-aws-1")["ARN"]
    env = {
        "AWS_ACCESS_KEY_ID": aws_account[0],
        "AWS_SECRET_ACCESS_KEY": aws_account[1],
        "AWS_SESSION_TOKEN": "",
        "AWS_ENDPOINT_URL_SECRETS_MANAGER": MOTO_URL,
        "SSL_CERT_FILE": str(network.public_authority.certificate),
    }
    prefix = network.resolving_by(RESOLVER, [])
    server = warm_server("--credential-refresh", "1s", env=env, prefix=prefix).start()
    api, origin = server.api, listen(443, ["http/1.1"])

    remote, local = (
        api.post(ROUTE, body).expect(201)["credential_reference_id"]
        for body in (
            {"provider": "aws_secrets_manager", "secret_arn": arn, "request_id": "1"},
            {"provider": "local", "name": "local", "value": "hush-local-1"},
        )
    )
    sandbox = server.create(network_policy=policy_with(remote=remote, local=local))
    assert head_at(origin, sandbox) >= {"remote: hush-aws-1", "local: hush-local-1"}

    aws.put_secret_value(SecretId=arn, SecretString="hush-aws-2")
    wait_until(lambda: "remote: hush-aws-2" in head_at(origin, sandbox), "the new value is used")
    api.request("PUT", f"{ROUTE}/{local}", {"value": "hush-local-2"}).expect(200)
    assert "local: hush-local-2" in head_at(origin, sandbox)

    aws.delete_secret(SecretId=arn, ForceDeleteWithoutRecovery=True)
    wait_until(lambda: f"need credential {remote} are refused" in server.log, "it is withdrawn")
    assert "ResourceNotFound" in api.get(ROUTE).expect(200)["data"][1]["last_error"]

    def is_refused():
        return sandbox.run("curl -sf -m 5 https://a.test/").outcome == ("exited", 22)

    wait_until(is_refused, "the gateway refuses the request")

    trail = [each for page in api.pages(f"{sandbox.path}/audit", 1000) for each in page]
    assert any(each["kind"] == "credential" and local in json.dumps(each) for each in trail)
    kept = [path.read_bytes() for path in (server.log_path, *server.data_dir.glob("berth.db*"))]
    assert not any(b"hush-" in content for content in kept)

    api.delete(f"{ROUTE}/{local}").expect_error(412, "failed_precondition", sandbox_id=sandbox.id)
    sandbox.delete()
    assert api.delete(f"{ROUTE}/{local}").status == 204
