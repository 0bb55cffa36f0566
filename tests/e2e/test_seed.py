"""What a guest made from seed:latest has for real work."""

import json
import platform

import pytest


def test_guest_is_debian_on_its_own_kernel_and_the_hosts_architecture(sandbox):
    assert sandbox.output(". /etc/os-release; echo $ID") == "debian"
    assert sandbox.output(["uname", "-m"]) == platform.machine()
    assert "-cloud-" in sandbox.output(["uname", "-r"])


@pytest.mark.heavy
def test_everyday_tools_work(sandbox):
    sandbox.output("bash -lc true && ps -e && free && curl --version")
    sandbox.output("grep -q 'BEGIN CERTIFICATE' /etc/ssl/certs/ca-certificates.crt")
    commit = "git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m first"

    assert sandbox.output(f"git init -q; {commit}; git log --format=%s") == "first"
    assert sandbox.output(["python3", "-c", "import sqlite3, ssl; print(6 * 7)"]) == "42"


@pytest.mark.slow
@pytest.mark.heavy
def test_python_has_pip_and_virtual_environments(sandbox):
    # Installing pip there takes an emulated guest minutes, so this only checks that it could.
    sandbox.output("python3 -m venv --without-pip --system-site-packages env")

    assert sandbox.output("env/bin/python -c 'import sys; print(sys.prefix)'") == "/home/user/env"
    for module in ("ensurepip", "pip"):
        assert sandbox.output(["env/bin/python", "-m", module, "--version"]).startswith("pip ")


def test_kernel_modules_can_be_loaded(sandbox):
    sandbox.output(
        "modprobe -a loop tun; test -c /dev/loop-control -a -c /dev/net/tun", user="root"
    )


def test_user_has_shared_memory_temporary_files_and_devices(sandbox):
    assert sandbox.output("stat -f -c %T /dev/shm") == "tmpfs"
    assert sandbox.output("stat -c %a /tmp /dev/shm").split() == ["1777", "1777"]
    assert sandbox.output(["bash", "-c", "cat <(echo ok) 2>/dev/null"]) == "ok"


def test_user_can_open_a_terminal(sandbox):
    script = "import os; print(os.ttyname(os.openpty()[1]))"

    assert sandbox.output(["python3", "-c", script]).startswith("/dev/pts/")


def test_guest_has_cgroups(sandbox):
    controllers = sandbox.output(["cat", "/sys/fs/cgroup/cgroup.controllers"]).split()

    assert {"cpu", "memory", "pids"} <= set(controllers)


def test_guest_has_an_address_and_a_route_to_its_gateway(sandbox):
    links = json.loads(sandbox.output(["ip", "-json", "-4", "address"]))

    addresses = {
        link["ifname"]: [f"{each['local']}/{each['prefixlen']}" for each in link["addr_info"]]
        for link in links
    }
    assert addresses == {"lo": ["127.0.0.1/8"], "eth0": ["10.0.2.15/24"]}
    assert all("UP" in link["flags"] for link in links)
    routes = sandbox.output("ip -4 route show default; ip -6 route show default")
    assert routes == "default via 10.0.2.2 dev eth0"


def test_guest_knows_its_own_names_without_a_resolver(sandbox):
    sandbox.output("getent -s files hosts localhost $(hostname)")


def test_the_kernel_gets_the_modules_that_it_asks_for_even_without_modprobe(sandbox):
    sandbox.output("ip link add one type veth peer name two", user="root")
    script = "rm /sbin/modprobe; ip link add three type bridge; ip tuntap add four mode tun"
    loaded = sandbox.output(f"{script}; cut -d' ' -f1 /proc/modules", user="root").split()
    assert {"veth", "bridge", "llc", "tun"} <= set(loaded)
