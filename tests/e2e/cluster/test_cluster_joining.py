"""Who may be a member, and how a single host becomes the first."""

import os
import secrets
import socket
import ssl
import subprocess

import pytest

from harness.marks import check_mark, check_mark_and_witness, mark, start_witness
from harness.sandbox import Sandbox
from harness.server import BERTH
from harness.waiting import PATIENCE, scaled
from members import NODES, Replica, Worker

pytestmark = [pytest.mark.slow, pytest.mark.heavy]


@pytest.fixture
def cluster(new_cluster):
    """It has no members yet."""
    with new_cluster() as made:
        yield made


def test_strangers_can_neither_call_a_worker_nor_join(cluster, _shared_server, show_log):
    show_log(cluster.add_replica())
    worker = cluster.add_worker().copy_base(_shared_server)
    show_log(worker)
    cluster.start()
    request = f"GET /v1/sandboxes HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {cluster.token}\r\n"

    def ask(identity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if identity:
            context.load_cert_chain(*identity)
        with context.wrap_socket(socket.create_connection(worker.address, scaled(PATIENCE))) as end:
            end.sendall(f"{request}\r\n".encode())
            return end.recv(4096)

    for identity in (None, cluster.world.network.origin_identity):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            ask(identity)

    for stranger in (Replica(cluster), Worker(cluster, "stranger")):
        cluster.own(stranger)
        (stranger.folder / "key").write_text(secrets.token_hex(32))
        stranger.launch()
        assert stranger.wait() == 1
        assert "another key" in stranger.log
    assert [each["id"] for each in cluster.api.get(NODES).expect(200)] == [worker.id]


def test_a_single_host_becomes_the_first_worker(_shared_server, cluster, new_server, show_log):
    first = cluster.add_worker("--ephemeral")
    show_log(first)
    with first.machine.namespace.entered():
        single = new_server(prefix=first.prefix, env={"DATABASE_URL": ""})
        single.data_dir = first.data_dir
        single.copy_base(_shared_server).start()
        running, suspended = single.create(), single.create()
        start_witness(running)
        mark(running, "early")
        snapshot = running.snapshot()
        mark(running, "running")
        mark(suspended, "suspended")
        suspended.act("suspend")
        pids = running.pids()
        single.stop()

    command = [BERTH, "migrate", "--data-dir", first.data_dir]
    subprocess.run(command, env=os.environ | {"DATABASE_URL": cluster.postgres.url}, check=True)
    cluster.key = (first.data_dir / "keys/installation.key").read_bytes()
    (first.folder / "key").write_bytes(cluster.key)
    show_log(cluster.add_replica())
    cluster.start()

    running, suspended = Sandbox(cluster, running.id), Sandbox(cluster, suspended.id)
    assert (running.state, suspended.state) == ("running", "suspended")
    assert first.pids_of(running) == pids
    check_mark_and_witness(running, "running")

    show_log(cluster.add_worker("--ephemeral").copy_base(_shared_server))
    cluster.start()
    first.order("terminate")
    assert first.wait() == 0
    check_mark_and_witness(running, "running")
    suspended.act("wake")
    check_mark(suspended, "suspended")
    check_mark(cluster.create(snapshot_id=snapshot.id), "early")
