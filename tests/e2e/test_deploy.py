"""The Helm chart, as helm renders it and as a real kube-apiserver judges it. No pod is run."""

import contextlib
import copy
import http.client
import json
import os
import re
import secrets
import ssl
import subprocess

import pytest
import yaml

from egress_rig import Namespace, certify
from harness.programs import require
from harness.server import BERTH, ROOT
from harness.waiting import PATIENCE, scaled, wait_until

CHART = ROOT / "deploy" / "chart"
LEAST = {
    "image": {"repository": "berth"},
    "installation": {"secret": "installation"},
    "database": {"secret": "database"},
    "s3": {"url": "https://s3.test/bucket", "secret": "s3"},
    "tls": {"secret": "tls"},
    "worker": {"privileged": True},
}
PEERS = [{"namespaceSelector": {"matchLabels": {"team": "a"}}}]
PLACEMENT = {
    "podAnnotations": {"a": "1"},
    "nodeSelector": {"kvm": "true"},
    "tolerations": [{"key": "sandboxes", "operator": "Exists"}],
    "priorityClassName": "system-node-critical",
}
OTHERWISE = LEAST | {
    "image": {"repository": "berth", "tag": "1", "pullSecrets": ["pull"]},
    "tls": {"allowPlaintext": True},
    "settings": {
        "port-domain": "ports.test",
        "max-sandboxes": 1000000,
        "egress-deny": ["a.test", "b.test"],
        "egress-profiles": {"docs": {"allow": [{"domain": "docs.test"}]}},
        "e2b-closed-network": True,
        "no-jail": False,
    },
    "extraEnv": [{"name": "BERTH_DEADLINE_SCALE", "value": "2"}],
    "extraVolumes": [{"name": "roots", "configMap": {"name": "roots"}}],
    "extraVolumeMounts": [{"name": "roots", "mountPath": "/etc/roots"}],
    "api": {"replicas": 3, "service": {"type": "NodePort"}, **PLACEMENT},
    "worker": {
        "devices": {"devices.test/kvm": 1, "devices.test/tun": 1},
        "resources": {"limits": {"memory": "64Gi"}},
        "settings": {"seed-mirror": "http://mirror.test/$(DATABASE_URL)\n- x"},
        "maxUnavailable": "10%",
        **PLACEMENT,
    },
    "networkPolicy": {"clients": PEERS, "scrapers": PEERS},
}


def helm_template(values):
    command = [require("helm"), "template", "berth", CHART, "--kube-version=1.30.0", "--values=-"]
    return subprocess.run(
        command, input=json.dumps(values), capture_output=True, text=True, timeout=scaled(PATIENCE)
    )


def render(values):
    """The objects, by kind and component."""
    result = helm_template(values)
    assert result.returncode == 0, result.stderr
    return {
        (each["kind"], each["metadata"]["labels"]["app.kubernetes.io/component"]): each
        for each in yaml.safe_load_all(result.stdout)
    }


def pod_of(objects, role):
    template = objects["Deployment" if role == "api" else "DaemonSet", role]["spec"]["template"]
    metadata = {"name": role, **template["metadata"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def container_of(objects, role):
    (container,) = pod_of(objects, role)["spec"]["containers"]
    return container


@pytest.fixture(scope="module")
def renderings():
    return {"least": render(LEAST), "otherwise": render(OTHERWISE)}


@pytest.fixture(params=["least", "otherwise"])
def objects(request, renderings):
    return renderings[request.param]


class Kubernetes:
    """etcd and kube-apiserver, in a network namespace that has only loopback."""

    def __init__(self, folder, stack):
        etcd, api_server = require("etcd"), require("kube-apiserver")
        self.folder, self.stack, self.processes = folder, stack, []
        self.network = Namespace()
        self.token = secrets.token_hex()
        (folder / "tokens").write_text(f"{self.token},test,test,system:masters\n")
        certificate, key = certify(folder, "kubernetes", None, "subjectAltName=IP:127.0.0.1")
        self.tls = ssl.create_default_context(cafile=certificate)

        self._start(etcd, "--data-dir=etcd", "--unsafe-no-fsync")
        self._start(
            api_server,
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            "--token-auth-file=tokens",
            "--service-account-issuer=https://kubernetes.test",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
            "--allow-privileged",
            # No controller runs to make the accounts that it looks for.
            "--disable-admission-plugins=ServiceAccount",
        )
        wait_until(self._is_ready, "kube-apiserver is ready")

    def _start(self, *command):
        with (self.folder / "log").open("ab") as log, self.network.entered():
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                cwd=self.folder,
                env={"PATH": os.environ["PATH"]},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)

    def _is_ready(self):
        for process in self.processes:
            assert process.poll() is None, (self.folder / "log").read_text()[-4000:]
        with contextlib.suppress(ConnectionError):
            return self._ask("GET", "/readyz")[0] == 200

    def _ask(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        link = http.client.HTTPSConnection(
            "127.0.0.1", 6443, context=self.tls, timeout=scaled(PATIENCE)
        )
        with contextlib.closing(link), self.network.entered():
            link.request(method, path, body and json.dumps(body), headers)
            reply = link.getresponse()
            return reply.status, reply.read(), reply.headers.get_all("Warning", [])

    def create(self, thing, namespace=None):
        """Returns what the server has against it, warnings included: "" if there is nothing."""
        thing = copy.deepcopy(thing)
        version = thing["apiVersion"]
        path = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if namespace:
            thing["metadata"]["namespace"] = namespace
            path += f"/namespaces/{namespace}"
        plural = re.sub("y$", "ie", thing["kind"].lower()) + "s"
        status, body, warnings = self._ask("POST", f"{path}/{plural}?fieldValidation=Strict", thing)
        return "\n".join(warnings) if status == 201 else json.loads(body)["message"]

    def namespace(self, level):
        """A new one, which enforces that level of Pod Security."""
        name = f"test-{secrets.token_hex(4)}"
        metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": level}}
        assert self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}) == ""
        return name


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("needs root to make a network namespace")
    with contextlib.ExitStack() as stack:
        yield Kubernetes(tmp_path_factory.mktemp("kubernetes"), stack)


def test_every_object_and_its_pods_are_accepted(kubernetes, objects):
    namespace = kubernetes.namespace("privileged")
    things = [*objects.values(), pod_of(objects, "api"), pod_of(objects, "worker")]

    assert [kubernetes.create(thing, namespace) for thing in things] == [""] * 8


def test_the_api_is_restricted_and_a_worker_is_not(kubernetes, objects):
    namespace = kubernetes.namespace("restricted")

    assert kubernetes.create(pod_of(objects, "api"), namespace) == ""
    assert "violates PodSecurity" in kubernetes.create(pod_of(objects, "worker"), namespace)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"livenesProbe": {}}, "unknown field"),
        ({"volumeMounts": [{"name": "missing", "mountPath": "/x"}]}, 'Not found: "missing"'),
    ],
)
def test_a_broken_object_is_rejected(kubernetes, renderings, change, complaint):
    objects = copy.deepcopy(renderings["least"])
    container_of(objects, "worker").update(change)

    namespace = kubernetes.namespace("privileged")
    assert complaint in kubernetes.create(objects["DaemonSet", "worker"], namespace)


@pytest.mark.parametrize("role", ["api", "worker"])
def test_the_server_knows_each_flag_and_variable(objects, role):
    manual = subprocess.run([BERTH, "serve", "--help"], capture_output=True, text=True).stdout
    takes_value = {
        flag: bool(placeholder)
        for flag, placeholder in re.findall(r"^  (--[-\w]+)( \S+)?", manual, re.MULTILINE)
    }
    container = container_of(objects, role)

    assert container["command"][-2:] == ["berth", "serve"]
    for argument in container["args"]:
        flag, equals, _ = argument.partition("=")
        assert takes_value.get(flag) == bool(equals), argument

    variables = {each["name"] for each in container["env"]}
    expanded = set(re.findall(r"(?<!\$)\$\((\w+)\)", " ".join(container["args"])))
    assert expanded <= variables - {"DATABASE_URL"}
    for name in variables - expanded:
        assert re.search(r"\bAWS_\*" if name.startswith("AWS_") else rf"\b{name}\b", manual), name


def test_settings_reach_both_roles_as_they_were_written(renderings):
    api, worker = (container_of(renderings["otherwise"], role) for role in ("api", "worker"))
    shared = {
        "--port-domain=ports.test",
        "--max-sandboxes=1000000",
        "--egress-deny=a.test",
        "--egress-deny=b.test",
        '--egress-profiles={"docs":{"allow":[{"domain":"docs.test"}]}}',
        "--e2b-closed-network",
    }

    assert shared <= set(api["args"]) & set(worker["args"])
    assert "--no-jail" not in worker["args"]
    assert "--seed-mirror=http://mirror.test/$$(DATABASE_URL)\n- x" in worker["args"]
    assert worker["resources"]["limits"] == {"memory": "64Gi", **OTHERWISE["worker"]["devices"]}


def test_ipv6_addresses_are_in_brackets():
    arguments = container_of(render(LEAST | {"ipFamily": "IPv6"}), "worker")["args"]

    assert {"--cluster-listen=[::]:8070", "--cluster-address=[$(POD_IP)]:8070"} <= set(arguments)


def test_each_role_has_only_its_own_secrets(objects):
    api, worker = (pod_of(objects, role)["spec"] for role in ("api", "worker"))

    assert api["automountServiceAccountToken"] is worker["automountServiceAccountToken"] is False
    assert "AWS_" not in json.dumps(api)
    (installation,) = (each for each in worker["volumes"] if "secret" in each)
    assert [item["key"] for item in installation["secret"]["items"]] == ["key"]


def test_a_worker_has_the_documented_capabilities_either_way(renderings):
    manual = (ROOT / "docs" / "kubernetes.md").read_text()
    added = container_of(renderings["otherwise"], "worker")["securityContext"]["capabilities"][
        "add"
    ]
    (bound,) = (
        each
        for each in container_of(renderings["least"], "worker")["command"]
        if each.startswith("--bounding-set=-all,+")
    )

    assert (
        set(added) == set(bound.upper().split(",+")[1:]) == set(re.findall(r"`CAP_(\w+)`", manual))
    )


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"image": {}}, "image.repository is required"),
        ({"installation": {}}, "installation.secret is required"),
        ({"database": {}}, "database.secret is required"),
        ({"s3": {"secret": "s3"}}, "s3.url is required"),
        ({"s3": {"url": "https://s3.test/bucket"}}, "s3.secret is required"),
        ({"tls": {}}, "set either tls.secret"),
        ({"tls": {"secret": "tls", "allowPlaintext": True}}, "set either tls.secret"),
        ({"worker": {}}, "set either worker.privileged"),
        ({"worker": {"privileged": True, "settings": {"egress-open": "::/0"}}}, "for both roles"),
        ({"settings": {"database-url": "postgres://db.test"}}, "passes --database-url itself"),
        ({"api": {"replicas": 1}}, "replicas"),
        ({"api": {"replica": 3}}, "replica"),
    ],
)
def test_missing_and_wrong_values_are_named(change, complaint):
    result = helm_template(LEAST | change)

    assert result.returncode != 0
    assert complaint in result.stderr
