"""Runs as root in a guest, and writes to the agent's channel what no honest agent would.

usage: misbehave.py KIND, where KIND is one of PAYLOADS. The frame format is in src/wire/frame.h.
"""

import ctypes
import os
import select
import signal
import socket
import struct
import sys

SYS_PIDFD_GETFD = 438
DONE, OUTPUT, HEALTH = 1, 24, 52


def header(kind, channel, length):
    return struct.pack("<HHII", 0xB7, kind, channel, length)


def frame(kind, channel, payload=b""):
    return header(kind, channel, len(payload)) + payload + b"\xa5"


# Each is written over and over. A frame goes to many channels, so as to meet this process's reader.
PAYLOADS = {
    "garbage": b"\xff not a frame" * 100,
    "oversize": header(OUTPUT, 1, 0xFFFFFFFF),
    "unasked": frame(DONE, 1000) * 1000,
    "malformed": b"".join(frame(OUTPUT, channel, b"\xff" * 64) for channel in range(1, 9)),
    "impersonation": b"".join(frame(HEALTH, channel) for channel in range(1, 9)),
    "padding": bytes(65536),
}


def take_channel():
    """The agent's serial port, or its connected vsock."""
    agent = os.pidfd_open(1)
    for number in os.listdir("/proc/1/fd"):
        target = os.readlink(f"/proc/1/fd/{number}")
        if "/vport" not in target and not target.startswith("socket:"):
            continue
        taken = ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, agent, int(number), 0)
        if "/vport" in target:
            return taken
        with socket.socket(fileno=taken) as candidate:
            listening = candidate.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            if candidate.family == socket.AF_VSOCK and not listening:
                return candidate.detach()
    sys.exit("the agent's channel was not found")


def main():
    channel = take_channel()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    print("armed", flush=True)
    signal.sigwait([signal.SIGUSR1])

    unsent = b""
    while select.select([], [channel], []):
        unsent = unsent or PAYLOADS[sys.argv[1]]
        try:
            unsent = unsent[os.write(channel, unsent) :]
        except BlockingIOError:
            continue


main()
