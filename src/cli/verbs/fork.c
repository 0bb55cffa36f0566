#include "cli/client/bodies.h"
#include "cli/client/names.h"
#include "cli/client/remote_operation.h"
#include "cli/verbs.h"

static int request_fork(struct invocation *invocation, struct error *error) {
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    json_auto_t *body = json_pack("{s:o}", "count", body_number(invocation->settings->count));
    json_auto_t *result = NULL;
    const struct remote_change change = {"POST", ":fork", body};
    TRY(remote_operation_perform(&invocation->remote, &id, &change, &result, error));

    const json_t *children = json_object_get(result, "results");
    for (size_t i = 0; i < json_array_size(children); i++) {
        TRY(sandbox_id_parse(remote_text(json_array_get(children, i), "sandbox_id"), &id, error));
        puts(id.text);
    }
    return EXIT_SUCCESS;
}

const struct verb fork_verbs[] = {
    {
        .name = "fork",
        .operands = "SANDBOX",
        .summary = "Make running copies of a sandbox, and print their ids",
        .notes = "Each has its files, memory and processes. Either all are made, or none.\n",
        .example = "berth fork build --count 4",
        .groups = SETTINGS_FORK,
        .request = request_fork,
    },
    {0},
};
