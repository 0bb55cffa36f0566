#include "cli/client/bodies.h"
#include "cli/client/names.h"
#include "cli/client/remote_operation.h"
#include "cli/text/activity.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static int make_children(struct invocation *invocation, json_t **ret_result, struct error *error) {
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    ACTIVITY("forking %s", invocation->operands[0]);
    json_auto_t *body = json_pack("{s:o}", "count", body_number(invocation->settings->count));
    const struct remote_change change = {"POST", ":fork", body};
    return remote_operation_perform(&invocation->remote, &id, &change, ret_result, error);
}

static int request_fork(struct invocation *invocation, struct error *error) {
    json_auto_t *result = NULL;
    TRY(make_children(invocation, &result, error));

    const json_t *children = json_object_get(result, "results");
    if (invocation->settings->json)
        output_json(children);
    for (size_t i = 0; !invocation->settings->json && i < json_array_size(children); i++) {
        struct sandbox_id id;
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
        .groups = SETTINGS_FORK | SETTINGS_JSON,
        .request = request_fork,
    },
    {0},
};
