#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "STATE", .path = "state"},
    {.heading = "TEMPLATE", .path = "template"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {.heading = "NAME", .path = "name"},
    {0},
};

static char *cell_stages(const json_t *stages) {
    AUTO(buffer_clear) struct buffer line = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const json_t *stage = json_array_get(stages, i);
        buffer_append_format(&line, "%s%s at %s of %s", i > 0 ? ", " : "",
                             remote_text(stage, "action"), remote_text(stage, "at"),
                             remote_text(stage, "condition_set"));
    }
    return text_duplicate(buffer_text(&line));
}

static const struct column fields[] = {
    {.heading = "id", .path = "id"},
    {.heading = "name", .path = "name"},
    {.heading = "state", .path = "state"},
    {.heading = "failure", .path = "failure_message"},
    {.heading = "recovered from", .path = "recovery.snapshot_taken_at", .format = cell_time},
    {.heading = "template", .path = "template"},
    {.heading = "parent", .path = "parent_id"},
    {.heading = "snapshot", .path = "snapshot_id"},
    {.heading = "runtime", .path = "runtime"},
    {.heading = "accelerator", .path = "accelerator"},
    {.heading = "vcpu", .path = "resources.vcpu"},
    {.heading = "memory (MiB)", .path = "resources.memory_mib"},
    {.heading = "disk (MiB)", .path = "resources.disk_mib"},
    {.heading = "when idle", .path = "auto_lifecycle.stages", .format = cell_stages},
    {.heading = "expires", .path = "expires_at", .format = cell_time},
    {.heading = "woken by", .path = "auto_lifecycle.wake.on", .format = cell_words},
    {.heading = "snapshots every", .path = "periodic_snapshots.interval"},
    {.heading = "snapshots kept", .path = "periodic_snapshots.retain"},
    {.heading = "metadata", .path = "metadata"},
    {.heading = "created", .path = "created_at", .format = cell_time},
    {.heading = "updated", .path = "updated_at", .format = cell_time},
    {0},
};

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *sandboxes = NULL;
    TRY(remote_list(&invocation->remote, "/v1/sandboxes", &sandboxes, error));
    output_list(invocation->settings, columns, sandboxes);
    return EXIT_SUCCESS;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    struct sandbox_id id;
    json_auto_t *sandbox = NULL;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));
    TRY(remote_get(&invocation->remote, &sandbox, error, "/v1/sandboxes/%s", id.text));

    if (invocation->settings->json)
        output_json(sandbox);
    else
        table_print_fields(fields, sandbox, stdout);
    return EXIT_SUCCESS;
}

const struct verb list_verbs[] = {
    {
        .name = "ls",
        .aliases = "sandbox ls",
        .summary = "List sandboxes in every state, newest first",
        .example = "berth ls --json",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "inspect",
        .aliases = "sandbox inspect",
        .operands = "SANDBOX",
        .summary = "Describe a sandbox",
        .notes = "A size is shown only if it was asked for.\n",
        .example = "berth inspect build",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {0},
};
