"""An organisation that has one of everything."""

import hashlib
import uuid

from harness import templates
from harness.accounts import Organisation
from harness.client import Client
from harness.root_disk import make_unbooted_template


def policy_naming(credential):
    binding = {"header_name": "x-api-key", "credential_reference_id": credential}
    rule = {
        "rule_id": "api",
        "destination": {"exact_host": "a.test"},
        "supported_http_methods": ["GET"],
        "credential_header_bindings": [binding],
    }
    return {"egress": {"default_action": "deny"}, "network_credential_rules": [rule]}


def add_secret(api, name, value="sesame"):
    body = {"provider": "local", "name": name, "value": value}
    return api.post("/v1/credential-references", body).expect(201)["credential_reference_id"]


def add_volume(api, name, size_gib=1):
    body = {"type": "ebs", "name": name, "size_gib": size_gib}
    return api.post("/v1/volumes", body).expect(202)


def digits(prefixed_id):
    """E2B's form of an id."""
    return prefixed_id.partition("_")[2].replace("-", "")


def _with_e2b_forms(names):
    return names | {f"e2b_{kind}": digits(names[kind]) for kind in ("sandbox", "snapshot")}


def _unknown_id(prefix=""):
    return f"{prefix}00000000-0000-7000-8000-{uuid.uuid4().hex[:12]}"


def made_up_names():
    """As Belongings.names, for things that never were."""
    prefixes = {"sandbox": "sbx", "deleted": "sbx", "snapshot": "snap", "process": "proc"}
    prefixes |= {"operation": "op", "volume_operation": "op", "job": "build"}
    plain = ("org", "user", "key", "secret", "e2b_secret", "volume", "release", "build", "reserved")
    words = ("template", "label", "secret_name", "volume_name")
    return _with_e2b_forms(
        {name: _unknown_id(f"{prefix}_") for name, prefix in prefixes.items()}
        | {name: _unknown_id() for name in plain}
        | {name: f"made-up-{name}".replace("_", "-") for name in words}
        | {name: hashlib.sha256(name.encode()).hexdigest() for name in ("blob", "digest")}
    )


class Belongings(Organisation):
    """`names` has the id or the name of each. `mark` is in everything that could hold text."""

    def __init__(self, server):
        self.mark = mark = f"mark{uuid.uuid4().hex[:16]}"
        super().__init__(server, mark)
        self.e2b = Client(server.api.url, self.token)
        names = {"org": self.id, "user": self.add_user()["id"]}
        names["key"] = self.add_key()["api_key"]["id"]
        names |= {each: f"{mark}-{each}" for each in ("template", "label")}
        names |= {f"{each}_name": f"{mark}-{each}" for each in ("secret", "volume")}

        template = names["template"]
        names["blob"] = templates.upload(self.server, mark.encode())
        make_unbooted_template(self.server, template)
        recipe = templates.recipe({"from_scratch": {}})
        build = templates.start(self.server, template, recipe, publish_tags=["latest", "a", "b"])

        names["secret"] = add_secret(self.api, names["secret_name"])
        secret = self.e2b.post("/secrets", {"name": f"{mark}-other", "value": "sesame"})
        names["e2b_secret"] = secret.expect(201)["secretID"]
        made = add_volume(self.api, names["volume_name"])
        names |= {"volume": made["target_id"], "volume_operation": made["id"]}

        deleted = self.server.create(metadata={"mark": mark})
        deleted.delete()
        self.sandbox, names["operation"] = self.server.begin_create(
            name=mark,
            metadata={"mark": mark},
            env={"MARK": mark},
            network_policy=policy_naming(names["secret"]),
        )
        self.server.succeed(names["operation"])
        self.command = self.sandbox.spawn(["sh", "-c", f"echo {mark} | tee /tmp/f; sleep 600"])
        names |= {"sandbox": self.sandbox.id, "deleted": deleted.id, "process": self.command.id}
        names["snapshot"] = self.sandbox.snapshot(f"{names['label']}:default").id

        names["digest"] = build.succeed().removeprefix("sha256:")
        names |= {"job": build.id, "build": build.id.removeprefix("build_")}
        releases = self.api.get(f"{templates.ADMIN}/template-releases").expect(200)["data"]
        (names["release"],) = [each["id"] for each in releases if template in str(each)]
        reserved = self.e2b.post("/v3/templates", {"name": template}).expect(202)
        names["reserved"] = reserved["buildID"]
        self.names = _with_e2b_forms(names)
