"""Runs in a guest: a client that sends whatever it is told to, to the mocks of egress/world.py."""

import contextlib
import os
import select
import socket
import ssl
import struct
import subprocess
import threading
import time

PATIENCE = float(os.environ["PATIENCE"])
CREDENTIAL = [f"X-Api-Key: {os.environ['SECRET']}"] if "SECRET" in os.environ else []
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


@contextlib.contextmanager
def configured(change):
    """`change` is a command of ip, with {} in place of its verb."""
    subprocess.run(["ip", *change.format("replace").split()], check=True)
    try:
        yield
    finally:
        subprocess.run(["ip", *change.format("delete").split()], check=True)


def connect(host, port=80, source=None):
    return socket.create_connection((host, port), PATIENCE, source and (source, 0))


def tls(host, name, port=443, protocol="http/1.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols([protocol])
    return context.wrap_socket(connect(host, port), server_hostname=name)


def https(name="a.test", port=443):
    return tls(name, name, port)


def request(host, target="/", *lines, method="GET"):
    return "\r\n".join([f"{method} {target} HTTP/1.1", f"Host: {host}", *lines, "", ""]).encode()


def read_response(file):
    """Its status and body, or all that came if that is not HTTP."""
    first = file.readline()
    if not first.startswith(b"HTTP/"):
        return (first + file.read()).decode("latin-1") or "closed"
    length = 0
    while line := file.readline().strip().lower():
        if line.startswith(b"content-length:"):
            length = int(line[15:])
    return f"{first[9:12].decode()} {file.read(length).decode()}"


def exchange(end, *messages, more=0):
    """Sends each in turn. Returns the last response, after `more` that have no message."""
    with end, end.makefile("rb") as file:
        for message in [*messages, *[b""] * more]:
            if message:
                end.sendall(message)
            response = read_response(file)
        return response


def fetch(name="a.test", target="/"):
    return exchange(https(name), request(name, target))


def send_http2(end, *heads):
    """Sends each request in turn, and returns how the last one ended."""
    end.sendall(HTTP2_PREFACE)
    with end, end.makefile("rb") as file:
        for number, head in enumerate(heads):
            scheme = "https" if isinstance(end, ssl.SSLSocket) else "http"
            fields = {":method": "GET", ":scheme": scheme, ":path": "/"} | head
            block = "".join(f"\0{len(n):c}{n}{len(v):c}{v}" for n, v in fields.items()).encode()
            end.sendall(len(block).to_bytes(3) + struct.pack(">BBI", 1, 5, 2 * number + 1) + block)
            result = read_stream(file)
        return result


def read_stream(file):
    body = ""
    while frame := file.read(9):
        kind, flags, payload = frame[3], frame[4], file.read(int.from_bytes(frame[:3]))
        if kind in (3, 7):
            return "reset"
        body += payload.decode() if kind == 0 else ""
        if kind in (0, 1) and flags & 1:
            return body
    return "closed"


def query(name, kind=1, flags=0x100):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack(">6H", 7, flags, 1, 0, 0, 0) + labels + struct.pack(">xHH", kind, 1)


def name_server():
    with open("/etc/resolv.conf") as file:
        return next(line.split()[1] for line in file if line.startswith("nameserver"))


def send_packet(host, port, data, kind=socket.SOCK_DGRAM, protocol=0):
    with socket.socket(socket.AF_INET, kind, protocol) as end:
        end.settimeout(PATIENCE)
        end.connect((host, port))
        end.send(data)
        return end.recv(4096)


def ask_dns(name, kind=1, server=None, over_tcp=False):
    message, server = query(name, kind), server or name_server()
    if over_tcp:
        with connect(server, 53) as end:
            end.sendall(len(message).to_bytes(2) + message)
            reply = end.recv(4096)[2:]
    else:
        reply = send_packet(server, 53, message)
    return f"code {reply[3] & 15}, {reply[7]} answers"


def fetch_often(name, count):
    return sorted({exchange(connect(name), request(name)) for _ in range(count)})


def echo_by_websocket(target, text):
    upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
    with https() as end, end.makefile("rb") as file:
        end.sendall(request("a.test", target, *upgrade, f"Sec-WebSocket-Key: {'A' * 22}=="))
        status = read_response(file)
        end.sendall(bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text.encode())
        return status + file.read(2 + len(text))[2:].decode()


held = {}


def hold(name):
    """Keeps a connection that has served one request."""
    held[name] = https(name)
    return reuse(name)


def reuse(name):
    held[name].sendall(request(name))
    with held[name].makefile("rb") as file:
        return read_response(file)


def block(target):
    """Leaves a thread waiting for a response, and `unblocked` tells what became of it."""

    def wait():
        try:
            held["outcome"] = exchange(end, request("a.test", target))
        except OSError as error:
            held["outcome"] = repr(error)

    end = https()
    end.settimeout(None)
    held["outcome"], held["thread"] = "still blocked", threading.Thread(target=wait, daemon=True)
    held["thread"].start()


def unblocked():
    held["thread"].join(PATIENCE)
    return held["outcome"]


def keep_trying(*names):
    """Asks for each name without end, at an address that was looked up once."""

    def loop(address):
        while True:
            for name in names:
                with contextlib.suppress(OSError):
                    exchange(connect(address), request(name))
            time.sleep(0.05)

    threading.Thread(target=loop, args=[socket.gethostbyname(names[0])], daemon=True).start()


def listen_at(address):
    """Takes that address, and notes in `heard` what comes to it."""

    def serve():
        while True:
            with listener.accept()[0] as end:
                held["heard"].append("connection")
                end.recv(4096)
                end.sendall(b"heard")

    subprocess.run(["ip", "address", "add", address, "dev", "eth0"], check=True)
    listener = socket.create_server((address, 7000))
    held["heard"], held["datagrams"] = [], socket.socket(type=socket.SOCK_DGRAM)
    held["datagrams"].bind((address, 7000))
    threading.Thread(target=serve, daemon=True).start()


def call_at(address):
    """Also as a neighbour on the same link would, by a frame that every card takes."""
    with (
        configured(f"neighbour {{}} {address} lladdr ff:ff:ff:ff:ff:ff dev eth0"),
        configured(f"route {{}} {address} dev eth0"),
    ):
        socket.socket(type=socket.SOCK_DGRAM).sendto(b"hello", (address, 7000))
    return exchange(connect(address, 7000), b"\0hello")


def heard():
    datagrams = select.select([held["datagrams"]], [], [], 0)[0]
    return ["datagram"] * len(datagrams) + held["heard"]
