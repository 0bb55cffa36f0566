"""`scripts/kvm-lab --package`: the real .deb under systemd and cgroup v2, across two boots."""

import functools
import http.server
import json
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

LAB = Path("/var/lab")
NOTES = LAB / "rebooted"
HOME = Path("/var/lib/tenant")  # the root disk has no room
SLICE = Path("/sys/fs/cgroup/berth.slice")
JAILED = ("berth-keeper", "berth-gateway", "qemu-system", "firecracker")
SCALE = int(os.environ["BERTH_DEADLINE_SCALE"])

# It lives in memory alone, and answers each line with a secret that a new one would not have.
WITNESS = """
mkfifo /dev/shm/ask /dev/shm/answer
secret=$(cat /proc/sys/kernel/random/uuid)
while read -r _ </dev/shm/ask; do echo "$$ $secret" >/dev/shm/answer; done"""
QUESTION = "until [ -p /dev/shm/answer ]; do sleep 1; done; echo >/dev/shm/ask; cat /dev/shm/answer"

started = time.monotonic()


def passed(what):
    print(f"{time.monotonic() - started:5.0f} s  {what}")


def run(*command, check=True):
    result = subprocess.run(command, capture_output=True, text=True, timeout=720 * SCALE)
    assert result.returncode == 0 or not check, f"{command}:\n{result.stdout}{result.stderr}"
    return result


def output(*command):
    return run(*command).stdout.strip()


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds * SCALE
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(1)


def show(unit, name):
    return output("systemctl", "show", "--value", f"--property={name}", unit)


def system_state():
    return run("systemctl", "is-system-running", "--wait", check=False).stdout.strip()


def jailed():
    """The name and the cgroup of each process that serves a VM, by pid."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            name, state = re.search(r"\((.*)\) (\S)", (process / "stat").read_text()).groups()
            if name.startswith(JAILED) and state != "Z":
                found[int(process.name)] = (name, (process / "cgroup").read_text().strip()[3:])
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


def as_user(name):
    uid = output("id", "-u", name)
    become = ["setpriv", f"--reuid={name}", f"--regid={name}", "--init-groups", "--reset-env"]
    return [*become, "env", f"XDG_RUNTIME_DIR=/run/user/{uid}", f"BERTH_DEADLINE_SCALE={SCALE}"]


class Witness:
    """A sandbox with a process that would not outlast its VM. `user` is a prefix for `berth`."""

    def __init__(self, name, answer=None, user=()):
        self.name, self.user = name, user
        if answer is None:
            self.berth("create", "--name", name, "--allow", "a.test")
            self.berth("exec", "--detach", name, "--", "sh", "-c", WITNESS)
        self.answer = answer or self.shell(QUESTION)
        self.processes = self.find_processes()

    def berth(self, *arguments):
        return output(*self.user, "berth", *arguments)

    def shell(self, script):
        return self.berth("exec", self.name, "--", "timeout", "200", "sh", "-c", script)

    def inspect(self):
        return json.loads(self.berth("inspect", "--json", self.name))

    def find_processes(self):
        """The pids of its VMM, keeper and gateway, if it has a VM."""
        data = HOME / ".local/share/berth" if self.user else Path("/var/lib/berth")
        path = data / "sandboxes" / self.inspect()["id"] / "vm/record.json"
        record = json.loads(path.read_text()) if path.exists() else {}
        return {record[each]["pid"] for each in ("vmm", "keeper", "gateway") if record}

    def check_untouched(self):
        assert len(self.processes) == 3 and self.processes <= set(jailed()), self.processes
        assert self.find_processes() == self.processes
        # The gateway answers the lookup itself.
        answer, lookup = self.shell(f"{QUESTION}; getent hosts a.test").splitlines()
        assert answer == self.answer and lookup.endswith("a.test")

    def check_wakes(self):
        assert self.inspect()["state"] == "suspended", self.inspect()
        self.berth("wake", self.name)
        self.processes = self.find_processes()
        self.check_untouched()


def configure(folder):
    """The lab's slowness and its mirror are all that the units are told."""
    names = ("BERTH_DEADLINE_SCALE", "BERTH_SEED_SUITE", "BERTH_RUNTIME", "BERTH_FIRECRACKER")
    names += ("BERTH_SEED_MIRROR", "BERTH_SECURITY_MIRROR", "APT_CONFIG")
    lines = [f"Environment={name}={os.environ[name]}" for name in names if name in os.environ]
    lines += ["Environment=BERTH_WARM_POOL_MAX=1 BERTH_PREPARED_JAILS=1"]
    folder.mkdir(parents=True)
    (folder / "lab.conf").write_text("\n".join(["[Service]", *lines, ""]))


def serve_mirror():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=LAB / "mirror")
    http.server.SimpleHTTPRequestHandler.log_message = lambda *_: None
    mirror = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=mirror.serve_forever, daemon=True).start()

    url = f"http://127.0.0.1:{mirror.server_port}"
    os.environ.update(BERTH_SEED_MIRROR=url, BERTH_SECURITY_MIRROR=url)
    Path("/etc/apt/apt.conf.d/lab").write_text('Acquire::Check-Valid-Until "false";\n')


def install(name):
    printed = output("dpkg", "--install", LAB / name)
    assert show("berth.service", "ActiveState") == "active", printed


def check_installation():
    if (LAB / "mirror").exists():
        serve_mirror()
    configure(Path("/etc/systemd/system/berth.service.d"))
    install("berth.deb")

    assert output("curl", "--silent", "http://127.0.0.1:8080/readyz") == "ok"
    log = output("journalctl", "--unit=berth", "--output=cat")
    assert "berth: warning" not in log
    assert ("building the seed template" in log) == (LAB / "mirror").exists()
    passed("installed; the service is active only once it is ready, and warns of nothing")

    units = ("berth.service", "berth-sandboxes.service")
    verified = run("systemd-analyze", "verify", "--man=no", *units)
    assert "berth" not in verified.stderr, verified.stderr
    print(output("systemctl", "--version").splitlines()[0], "on Linux", os.uname().release)
    for unit in units:
        print(output("systemd-analyze", "security", unit).splitlines()[-1])

    run("useradd", "--groups=berth", "member")
    run("useradd", "--create-home", f"--home-dir={HOME}", "--groups=kvm", "tenant")
    assert output(*as_user("member"), "berth", "run", "echo", "ok") == "ok"
    assert "join the group berth" in run(*as_user("tenant"), "berth", "ls", check=False).stderr
    assert "you may use it" in run(*as_user("member"), "berth", "doctor", check=False).stdout
    passed("the group berth can run a command, and other users cannot")


def check_placement(witness):
    assert witness.inspect()["accelerator"] == "kvm"
    processes = jailed()
    assert all(
        cgroup.startswith("/berth.slice/berth-sandboxes.service/berth-pool-")
        for _, cgroup in processes.values()
    ), processes

    for pid in witness.processes:
        name, cgroup = processes[pid]
        assert Path(f"/sys/fs/cgroup{cgroup}/memory.max").read_text() != "max\n"
        mounts = Path(f"/proc/{pid}/mountinfo").read_text()
        assert "systemd" not in mounts and " /tmp " not in mounts, mounts
        if not name.startswith("berth-"):
            loose = "/proc/sys/net/netfilter/nf_conntrack_tcp_loose"
            assert output("nsenter", "--net", f"--target={pid}", "cat", loose) == "0"

    inside = ["nsenter", "--mount", f"--target={show('berth.service', 'MainPID')}"]
    assert "Read-only" in run(*inside, "touch", "/etc/x", check=False).stderr
    passed("every VMM, keeper and gateway is in the sandboxes' unit, with no mount of the server's")


def check_survival(witness):
    invocation = show("berth-sandboxes.service", "InvocationID")
    servers = {show("berth.service", "MainPID")}

    def server_is_new():
        pid = show("berth.service", "MainPID")
        return pid not in servers and show("berth.service", "ActiveState") == "active"

    def survived(what):
        wait_until(server_is_new, "a new server is ready")
        servers.add(show("berth.service", "MainPID"))
        assert show("berth-sandboxes.service", "InvocationID") == invocation
        witness.check_untouched()
        passed(f"the sandbox outlived {what}")

    assert run("systemctl", "restart", "berth-sandboxes", check=False).returncode != 0
    run("systemctl", "restart", "berth")
    survived("a restart")

    run("systemctl", "stop", "berth")
    assert show("berth.service", "Result") == "success"
    assert not (SLICE / "berth.service").exists()
    assert set(jailed()) == witness.processes
    run("systemctl", "start", "berth")
    survived("a stop, which left nothing else running")

    os.kill(int(show("berth-sandboxes.service", "MainPID")), signal.SIGKILL)
    os.kill(int(show("berth.service", "MainPID")), signal.SIGKILL)
    survived("kill -9 of both units' main processes")

    install("newer.deb")
    keeper = Path("/usr/libexec/berth/berth-keeper")
    assert not any(keeper.samefile(f"/proc/{pid}/exe") for pid in witness.processes)
    survived("an upgrade, which replaced its keeper's and gateway's files")
    assert output("berth", "run", "echo", "ok") == "ok"


def before_reboot():
    check_installation()
    witness = Witness("witness")
    check_placement(witness)
    check_survival(witness)

    NOTES.write_text(witness.answer)
    print("rebooting")
    run("systemctl", "reboot")
    time.sleep(240 * SCALE)
    raise AssertionError("the lab did not shut down")


def check_user_units():
    run("systemctl", "stop", "berth.slice")
    assert not jailed()
    run("mkdir", HOME / ".cache")
    run("cp", "-r", "--link", "/var/cache/berth", HOME / ".cache")
    run("chown", "-R", "tenant:", HOME)
    configure(Path("/etc/systemd/user/berth.service.d"))
    run("loginctl", "enable-linger", "tenant")
    uid = output("id", "-u", "tenant")
    run("systemctl", "start", f"user@{uid}")

    tenant = as_user("tenant")
    run(*tenant, "systemctl", "--user", "start", "berth")
    witness = Witness("own", user=tenant)
    assert witness.inspect()["accelerator"] == "kvm"
    for pid in witness.processes:
        cgroup = jailed()[pid][1]
        assert f"/user@{uid}.service/berth.slice/berth-sandboxes.service/" in cgroup
        assert Path(f"/sys/fs/cgroup{cgroup}/memory.max").read_text() != "max\n"

    run(*tenant, "systemctl", "--user", "restart", "berth")
    witness.check_untouched()
    passed("a user's own units give a sandbox KVM, a network and limits, and it outlives a restart")
    return witness


def check_removal(own):
    """The user's VM is none of the package's, so it is left, and named."""
    run(*own.user, "systemctl", "--user", "stop", "berth")
    run("systemctl", "start", "berth")
    witness = Witness("witness", NOTES.read_text())
    witness.check_wakes()
    passed("stopping the slice had suspended the sandbox")

    run("systemctl", "disable", "--now", "berth")
    run("cp", "-a", "--link", "/var/cache/berth", LAB / "cache")
    purged = run("dpkg", "--purge", "berth")
    assert set(jailed()) == own.processes
    advice = re.search(r"still running.*: (kill -KILL [0-9 ]+)$", purged.stderr, re.M)
    assert advice, purged.stderr
    assert "kept in /var/lib/berth" in purged.stdout
    assert not SLICE.exists() and not Path("/var/cache/berth").exists()

    run(*advice[1].split())
    wait_until(lambda: not jailed(), "the user's VM has ended")
    passed("a purge ended the service's VMs, and named the one that it left")

    run("mv", LAB / "cache", "/var/cache/berth")
    install("berth.deb")
    witness.check_wakes()
    passed("installed again; the sandbox woke with its process")


def after_reboot():
    assert show("berth.service", "ActiveState") == "active"
    Witness("witness", NOTES.read_text()).check_wakes()
    passed("the shutdown had suspended the sandbox, and it woke with its process")

    check_removal(check_user_units())


if __name__ == "__main__":
    try:
        booting = ("", "offline", "initializing", "starting")
        wait_until(lambda: system_state() not in booting, "the lab has booted", 240)
        if NOTES.exists():
            after_reboot()
        else:
            before_reboot()
    except BaseException:
        print(run("journalctl", "--lines=120", "--output=short-monotonic", check=False).stdout)
        raise
