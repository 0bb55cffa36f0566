"""Setting up the sandboxes under test: their policies, credentials and roots."""


def store_secret(server, name, value):
    body = {"provider": "local", "name": name, "value": value}
    created = server.api.post("/v1/credential-references", body).expect(201)
    return created["credential_reference_id"]


def credential_rule(credential, host, prefix, header="x-api-key", **binding):
    binding |= {"header_name": header, "credential_reference_id": credential}
    return {
        "rule_id": f"{host}{prefix}".replace("/", "-").replace(".", "-"),
        "destination": {"exact_host": host, "port": 443, "path_prefix": prefix},
        "supported_http_methods": ["GET", "POST"],
        "credential_header_bindings": [binding],
    }


def set_policy(sandbox, policy):
    change = {"network_policy": {"mode": "set", "policy": policy}}
    accepted = sandbox.server.api.request("PATCH", sandbox.path, change).expect(202)
    sandbox.server.succeed(accepted["operation_id"])


def thin_out_roots(sandbox):
    """Leaves the last one in the system's bundle, which is where Berth puts its own.

    Under emulation, a program that reads all of Debian's takes seconds to start.
    """
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    last = f"$(grep -n BEGIN {bundle} | tail -n 1 | cut -d: -f1)"
    sandbox.output(f'sed -ni "{last},\\$p" {bundle}', user="root")
    return sandbox
