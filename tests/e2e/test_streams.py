"""Byte streams through a sandbox's life, as connections that `berth forward` leads to a port."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.waiting import PATIENCE, scaled, wait_until

# It echoes on each of its addresses, and has a file in "open" for each connection.
ECHO = """
import os, select, socket, _thread

def echo(connection, path):
    open(path, "w").close()
    try:
        while data := connection.recv(65536):
            connection.sendall(data)
    finally:
        os.unlink(path)
        connection.close()

os.mkdir("open")
listeners = [
    socket.create_server(("127.0.0.1", 7001)),
    socket.create_server(("::1", 7002), family=socket.AF_INET6),
    socket.create_server(("10.0.2.15", 7003)),
]
print("ready", flush=True)
while True:
    connection, peer = select.select(listeners, [], [])[0][0].accept()
    _thread.start_new_thread(echo, (connection, f"open/{peer[1]}"))
"""


@pytest.fixture
def connect(launch):
    """Gives a connection to the echo, once that has answered on it."""
    with contextlib.ExitStack() as connections:

        def to(sandbox, port=7001):
            environment = sandbox.server.client_environment()
            forward = launch("forward", sandbox.id, f"0:{port}", env=environment)
            host, local = forward.stdout.readline().decode().split()[0].split(":")
            connection = socket.create_connection((host, int(local)), scaled(PATIENCE))
            connections.enter_context(connection).sendall(b"?")
            assert connection.recv(1) == b"?"
            return connection

        yield to


def with_echo(sandbox):
    sandbox.spawn(["python3", "-c", ECHO], until=b"ready")
    return sandbox


def await_connections(sandbox, count):
    wait_until(
        lambda: len(sandbox.output(["ls", "open"]).split()) == count,
        f"{sandbox.id} has {count} connections",
        seconds=30,  # sooner than the agent gives up on a stream by itself
    )


def has_ended(connection):
    with contextlib.suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_a_busy_connection_loses_nothing_to_a_pause_a_snapshot_or_a_suspension(
    sandbox, connect, chance
):
    connection = connect(with_echo(sandbox))
    actions = [("pause", "wake"), ("snapshot",), ("suspend", "wake")]
    pieces = [chance.randbytes(2**20) for _ in actions]

    with ThreadPoolExecutor(1) as sender, connection.makefile("rb") as echoed:
        for steps, piece in zip(actions, pieces, strict=True):
            sent = sender.submit(connection.sendall, piece)
            first = echoed.read(1)
            for action in steps:
                sandbox.act(action)
            assert first + echoed.read(len(piece) - 1) == piece
            sent.result()

        connection.sendall(b"last")
        connection.shutdown(socket.SHUT_WR)
        assert echoed.read() == b"last"


def test_connections_reach_every_address_and_stay_out_of_forks_and_rollbacks(sandbox, connect):
    with_echo(sandbox)
    connections = [connect(sandbox, port) for port in (7001, 7002, 7003)]
    snapshot = sandbox.snapshot()

    (child,) = sandbox.fork()
    await_connections(child, 0)
    connections.pop().close()
    await_connections(sandbox, 2)

    sandbox.rollback(snapshot.id)
    assert all(has_ended(connection) for connection in connections)
    await_connections(sandbox, 0)


@pytest.mark.heavy
def test_the_guest_closes_the_connections_of_a_server_that_died(fresh_server, connect):
    sandbox = with_echo(fresh_server.create())
    connect(sandbox)
    fresh_server.kill()
    fresh_server.start()

    await_connections(sandbox, 0)
