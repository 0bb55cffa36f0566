"""Docker inside a sandbox, from Debian's packages."""

import pytest

from gateway_ends import policy
from harness import bundles, images
from harness.files import Files
from harness.ports import Way
from harness.waiting import wait_until

pytestmark = [pytest.mark.heavy, pytest.mark.slow, pytest.mark.timeout(900)]

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
PAGE = "served by a container"

# What the packages' own scripts would have done.
CONFIGURE = "ln -s iptables-nft /usr/sbin/iptables; groupadd -r docker; usermod -aG docker user"


@pytest.fixture(scope="session")
def packages(_shared_server):
    return bundles.bundle(_shared_server, "docker.io")


def start_daemon(sandbox, flags=""):
    daemon = sandbox.command(f"exec dockerd {flags} 2>&1", user="root")
    with daemon.attach() as stream:
        while b"API listen on" not in stream.stdout:
            assert stream.read(300), stream


@pytest.fixture(scope="module")
def host(packages, enclosed):
    """Its daemon starts with no modprobe at hand, as in most images."""
    sandbox = enclosed.create(network_policy=policy("a.test"))
    bundles.install(sandbox, packages)
    sandbox.output(f"{CONFIGURE}; mv /sbin/modprobe /sbin/modprobe.aside", user="root")
    start_daemon(sandbox)

    image = images.Image([images.busybox_layer(), images.layer({"www/index.html": PAGE.encode()})])
    Files(sandbox).put("image.tar", images.layer(images.docker_save({"web:1": image}))).expect(200)
    sandbox.output("docker load -i image.tar")
    sandbox.output("docker run -d --name web -p 8000:80 web:1 httpd -f -h /www")
    wait_until(lambda: sandbox.run("curl -s localhost:8000").stdout, "the container serves")
    return sandbox


def test_containers_have_an_overlay_a_bridge_and_limits_of_their_own(host):
    assert host.output("docker info -f '{{.Driver}} {{.CgroupVersion}}'") == "overlay2 2"
    assert host.output("findmnt -no FSTYPE /var/lib/docker") == "ext4"

    script = "cat /sys/fs/cgroup/memory.max; wget -qO- http://web"
    shown = host.output(f"docker run --rm -m 32m --link web web:1 sh -c '{script}'")
    assert shown.splitlines() == [str(32 << 20), PAGE]
    assert host.output("docker exec web cat /www/index.html") == PAGE


def test_a_published_port_is_a_port_of_the_sandbox(host):
    assert Way.by_session(host, 8000).get("/").body == PAGE.encode()


def test_a_containers_processes_count_in_the_sandboxs_stats(host):
    def count():
        return host.server.api.get(f"{host.path}/stats").expect(200)["pids_current"]

    before = count()
    host.output("docker exec web sh -c 'for i in $(seq 60); do sleep 999 & done >/dev/null 2>&1'")
    assert count() > before + 40


def test_a_container_is_under_the_sandboxs_policy_and_can_borrow_its_roots(host, world):
    """The container borrows the sandbox's curl, but not its /etc."""
    borrow = "-v /usr:/usr:ro -v /lib:/lib:ro -v /lib64:/lib64:ro"
    curl = "/usr/bin/curl -sS"
    script = f"{curl} http://a.test; {curl} http://b.test; echo '' $?; {curl} https://a.test"
    run = f"docker run --rm {borrow} -v {BUNDLE}:{BUNDLE}:ro web:1 sh -c".split()
    assert host.output([*run, script]).splitlines() == ["this is a.test 6", "this is a.test"]
    assert world.requests("b.test") == []


def test_containers_outlive_a_suspend(host):
    host.act("suspend")
    host.act("wake")
    assert host.output("curl -sS localhost:8000") == PAGE


def test_images_outlive_a_stop_and_containers_can_share_the_commands_limits(host):
    host.output("mv /sbin/modprobe.aside /sbin/modprobe", user="root")
    host.act("stop")
    host.act("start")
    start_daemon(host, "--cgroup-parent=/workload/docker")
    shown = host.output("docker run --rm --cgroupns host web:1 cat /www/index.html /proc/1/cgroup")
    assert shown.startswith(f"{PAGE}0::/workload/docker/")
