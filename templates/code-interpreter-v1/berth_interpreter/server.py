"""The routes. Berth's proxy has checked the client's token, and passes one request a connection."""

import re
import socketserver
from http import HTTPStatus

from . import events
from .contexts import Contexts
from .events import RefusalError
from .kernel import Cell
from .reply import Reply
from .request import Request, read_request

# How long a client may neither send its request nor take its reply.
STALL_SECONDS = 300


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)


def execute(contexts: Contexts, request: Request, reply: Reply) -> None:
    fields = request.fields(code=str, language=str, context_id=str, env_vars=dict)
    if fields["language"] and fields["context_id"]:
        raise RefusalError("give language or context_id, not both")
    for name, value in fields["env_vars"].items():
        if not (_is_text(name) and _is_text(value)):
            raise RefusalError(f'env_vars: "{name}" and its value must be text without NUL')

    if fields["context_id"]:
        context = contexts.find(fields["context_id"])
    else:
        context = contexts.default(fields["language"])
    context.check_names(fields["env_vars"])

    reply.begin_stream()
    try:
        context.run(Cell(fields["code"], fields["env_vars"]), reply)
    except (RefusalError, OSError) as problem:
        reply.send(events.error("ContextError", str(problem)))
    reply.send({"type": events.END})
    reply.end_stream()


def route(contexts: Contexts, request: Request, reply: Reply) -> None:
    if (variables := request.headers.get("berth-environment")) is not None:
        contexts.sandbox.take_variables(variables)

    match request.method, request.path.strip("/").split("/"):
        case "POST", ["execute"]:
            execute(contexts, request, reply)
        case "GET", ["contexts"]:
            reply.send_json([each.describe() for each in contexts.all()])
        case "POST", ["contexts"]:
            reply.send_json(contexts.create(**request.fields(language=str, cwd=str)).describe())
        case "POST", ["contexts", context_id, "restart"]:
            contexts.find(context_id).restart()
            reply.send_json(None)
        case "DELETE", ["contexts", context_id]:
            contexts.remove(context_id)
            reply.send_json(None)
        case "GET", ["health"]:
            contexts.await_warm()
            reply.send_json("OK")
        case _:
            problem = f"Berth's interpreter does not have the route {request.method} {request.path}"
            raise RefusalError(problem, HTTPStatus.NOT_FOUND)


class Handler(socketserver.StreamRequestHandler):
    timeout = STALL_SECONDS
    disable_nagle_algorithm = True
    server: "Server"

    def handle(self) -> None:
        reply = Reply(self.connection)
        try:
            route(self.server.contexts, read_request(self.rfile), reply)
        except RefusalError as refusal:
            reply.send_text(refusal.status, str(refusal))
        except (OSError, ImportError) as problem:
            reply.send_text(HTTPStatus.INTERNAL_SERVER_ERROR, str(problem))


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, contexts: Contexts) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.contexts = contexts
