"""Calls the functions of guest/client.py and guest/attempts.py, in a sandbox or outside one."""

import json
import subprocess
import sys
from pathlib import Path

from egress_rig import RESOLVER
from harness.waiting import scaled

GUEST = Path(__file__).parent.parent / "guest"
SOURCES = {name: (GUEST / f"{name}.py").read_text() for name in ("client", "attempts")}

# One interpreter serves many calls, since starting one is slow under emulation.
LOOP = """
import json, sys
for name, source in zip(("client", "attempts"), sys.argv[1:]):
    sys.modules[name] = type(sys)(name)
    exec(source, vars(sys.modules[name]))
functions = vars(sys.modules["client"]) | vars(sys.modules["attempts"])
print("ready", file=sys.stderr, flush=True)
for name, *arguments in map(json.loads, sys.stdin):
    try:
        result = functions[name](*arguments)
    except Exception as error:
        result = repr(error)
    print(json.dumps(result), flush=True)
"""
ARGUMENTS = ["-Sc", LOOP, *SOURCES.values()]
ENVIRONMENT = {"PATIENCE": str(scaled(20))}


class Probe:
    """As root in a sandbox. It lives on in snapshots and children, with its connections."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def start(self):
        script = 'cd /run; mkfifo call result; exec "$0" "$@" 2>&1 0<>call 1<>result'
        command = ["sh", "-c", script, "python3", *ARGUMENTS]
        self.sandbox.spawn(command, until=b"ready", env=ENVIRONMENT, user="root")
        return self

    def __call__(self, *call):
        script = 'cd /run; printf "%s\\n" "$0" >call; read -r line <result; printf %s "$line"'
        return json.loads(self.sandbox.output(["sh", "-c", script, json.dumps(call)], user="root"))


class BareProbe:
    """On the world's bare machine. It has the secret, as if a careless proxy always added it."""

    def __init__(self, world, secret):
        hosts = world.network.folder / "hosts"
        hosts.touch()
        command = ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
        command += [sys.executable, *ARGUMENTS]
        with world.bare.entered():
            self.process = subprocess.Popen(
                world.network.resolving_by(RESOLVER, command),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=ENVIRONMENT | {"SECRET": secret, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            )

    def __call__(self, *call):
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        with self.process:
            self.process.kill()
