import argparse
import contextlib
import signal
import sys
from pathlib import Path

from .contexts import Contexts
from .sandbox import Sandbox
from .server import Server


def main() -> None:
    parser = argparse.ArgumentParser(prog="berth_interpreter")
    parser.add_argument("--port", type=int, default=49999)
    parser.add_argument("--machine-id", type=Path, default=Path("/etc/machine-id"))
    parser.add_argument("--warm", action="store_true", help="start Python and load its libraries")
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())

    # A shell's background job starts with this ignored, which what the cells run would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        contextlib.closing(Contexts(Sandbox(options.machine_id))) as contexts,
        Server(options.port, contexts) as server,
    ):
        if options.warm:
            contexts.warm_up()
        print(f"listening on port {server.server_address[1]}", flush=True)

        # The default would wake an idle guest twice a second.
        server.serve_forever(poll_interval=3600)


main()
