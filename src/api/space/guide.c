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
