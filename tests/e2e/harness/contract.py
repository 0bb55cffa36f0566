"""Checks what a server says against the OpenAPI document that it serves."""

import re

from jsonschema import Draft202012Validator


class Contract:
    def __init__(self, document, admin=None):
        """`admin` is the Contract of the admin API."""
        self.document = document
        self.admin = admin
        self.auth = None  # the Contract of the routes for logging in, for a test that uses them
        self._validators = {}

        # The longest literal text first, so that "{id}:pause" wins over "{id}".
        templates = sorted(document["paths"], key=lambda path: -len(re.sub(r"{\w+}", "", path)))
        base = "(?:/api)?" + document["servers"][0]["url"]
        self._routes = [
            (re.compile(base + re.sub(r"{\w+}", "[^/]+", template)), template)
            for template in templates
        ]

    def check_reply(self, method, path, reply):
        """A route that the document lacks must be outside the API, or answer with an error."""
        if self.admin and path.startswith("/admin/"):
            self.admin.check_reply(method, path, reply)
            return
        if self.admin and path.startswith("/auth/"):
            if self.auth:
                self.auth.check_reply(method, path, reply)
            return

        path = path.partition("?")[0]
        operation = self._operation("get" if method == "HEAD" else method.lower(), path)
        if operation is None:
            assert reply.status >= 400 or "/v1/" not in path, f"{method} {path} is not documented"
            if reply.status >= 400 and method != "HEAD" and reply.media_type != "text/plain":
                check_error_shape(reply.json)
            return

        name = f"{reply.status} from {operation['operationId']}"
        response = operation["responses"].get(str(reply.status))
        assert response is not None, f"{name} is not documented: {reply}"
        content = self._resolve(response).get("content", {})
        if not content:
            assert not reply.body, f"{name} is not documented as having a body"
            return
        assert reply.media_type in content, f"{name} is not documented as {reply.media_type}"

        if reply.media_type == "application/json" and method != "HEAD":
            self._validate(name, content[reply.media_type]["schema"], reply.json)
            if reply.status >= 400:
                check_error_shape(reply.json)

    def check_frame(self, frame):
        self.check_value("StreamFrame", frame)

    def check_value(self, schema_name, value):
        self._validate(schema_name, {"$ref": f"#/components/schemas/{schema_name}"}, value)

    def _operation(self, method, path):
        for pattern, template in self._routes:
            if pattern.fullmatch(path):
                return self.document["paths"][template].get(method)
        return None

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        target = self.document
        for step in node["$ref"].split("/")[1:]:
            target = target[step]
        return target

    def _validate(self, name, schema, value):
        if name not in self._validators:
            rooted = {**schema, "components": self.document["components"]}
            self._validators[name] = Draft202012Validator(rooted)
        errors = [
            f"{error.json_path}: {error.message[:500]}"
            for error in self._validators[name].iter_errors(value)
        ]
        assert not errors, f"{name} breaks the served schema: {errors}"


def check_error_shape(body):
    """Flat from the management API, nested from the data plane, a text from accounts' routes."""
    if isinstance(body.get("error"), str):
        assert set(body) == {"error"}
        assert body["error"]
    elif "error" in body:
        assert set(body) == {"error"}
        assert set(body["error"]) - {"details"} == {"code", "message", "retryable"}
        assert body["error"]["message"]
    else:
        assert set(body) == {"code", "message", "request_id", "retryable", "details"}
        assert all(set(detail) == {"key", "value"} for detail in body["details"])
        assert body["message"]
