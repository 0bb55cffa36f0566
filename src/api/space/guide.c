#include "api/space/guide.h"

#include <ctype.h>

#include "base/text.h"

static const char introduction[] =
    "# Berth\n"
    "\n"
    "> Sandboxes that are microVMs, behind an HTTP API. /openapi.json has every field.\n"
    "\n"
    "Send `Authorization: Bearer TOKEN` and JSON bodies. Send a new `Idempotency-Key` with each\n"
    "POST, PATCH and DELETE, and the same one again only to retry. A lifecycle change answers 202\n"
    "with an operation's id; with `Prefer: wait=60` the reply waits for the operation and has it.\n"
    "\n"
    "## Running a command\n"
    "\n"
    "1. POST /v1/sandboxes with {\"template\": \"seed:latest\"} gives `sandbox_id`.\n"
    "2. POST /v1/sandboxes/{sandbox_id}/commands with {\"command\": [\"ls\"]} gives `attach`.\n"
    "3. GET `attach.events_url` on the data plane (port 8090 by default), with `attach.token` as\n"
    "   the bearer token. This starts the command, and streams its output and exit status.\n"
    "4. DELETE /v1/sandboxes/{sandbox_id}.\n"
    "\n"
    "## Input and terminals\n"
    "\n"
    "Give a command `\"stdin\": true`, or POST terminal-sessions, and open `attach.url` as a\n"
    "WebSocket with the same token. It has the event stream's frames, and takes these:\n"
    "{\"type\": \"input\", \"seq\": 1, \"data_base64\": \"bHMK\"}, `close_stdin`, `signal` (with\n"
    "`signal`) and `resize` (with `cols` and `rows`). An attach token lasts five minutes;\n"
    "sessions/{session_id}:token gives another, and DELETE of the session revokes it.\n"
    "\n"
    "## Files\n"
    "\n"
    "PUT and GET /v1/sandboxes/{sandbox_id}/files?path=PATH move a file's raw bytes, of any size;\n"
    "with `&archive=tar`, a whole tree. POST files:list, files:stat, files:write and the like "
    "take\n"
    "JSON. files:modified says what has changed since files:changes_enable, and a file-watch\n"
    "session streams changes as they happen.\n"
    "\n"
    "## Ports\n"
    "\n"
    "POST port-sessions with {\"port\": 3000, \"protocol\": \"http\"}. Requests for paths under "
    "its\n"
    "`attach.url`, with `attach.token`, reach that port, even if it is bound to loopback. POST\n"
    "ports/{port}/open with {\"visibility\": \"public\"} gives a URL that needs no token.\n"
    "\n"
    "## Templates\n"
    "\n"
    "GET /v1/templates lists what a sandbox can be made from. The admin API, which\n"
    "/admin/api/openapi.json describes, builds others; so does `berth template build`, from a\n"
    "Dockerfile, and `berth template import`, from an image.\n"
    "\n"
    "## Routes\n"
    "\n";

static void write_route(struct buffer *guide, const char *method, const char *path,
                        const char *summary) {
    AUTO_FREE char *capitals = text_duplicate(method);
    for (char *c = capitals; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    buffer_append_format(guide, "- `%s /v1%s`: %s\n", capitals, path, summary);
}

void guide_write(struct buffer *guide, const json_t *document) {
    buffer_append_text(guide, introduction);

    const char *path = NULL;
    json_t *item = NULL;
    json_object_foreach(json_object_get(document, "paths"), path, item) {
        const char *method = NULL;
        json_t *operation = NULL;
        json_object_foreach(item, method, operation) {
            const char *summary = json_string_value(json_object_get(operation, "summary"));
            if (summary)
                write_route(guide, method, path, summary);
        }
    }
}
