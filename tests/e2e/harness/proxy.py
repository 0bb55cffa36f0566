"""A stand-in for a reverse proxy between a client and the server."""

import contextlib
import select
import socket
import threading

from harness.client import Client


@contextlib.contextmanager
def impatient_proxy(client, idle_seconds):
    """Yields a client for one connection, which is dropped if nothing flows for that long."""

    def relay():
        with (
            contextlib.suppress(OSError),
            listener.accept()[0] as near,
            socket.create_connection(client.address) as far,
        ):
            while ready := select.select([near, far], [], [], idle_seconds)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                (far if ready[0] is near else near).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield Client(f"http://127.0.0.1:{listener.getsockname()[1]}", client.token, client.contract)
