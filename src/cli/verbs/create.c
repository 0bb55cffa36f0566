#include "cli/client/bodies.h"
#include "cli/client/remote_sandbox.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static int create(struct invocation *invocation, struct remote_sandbox *sandbox,
                  struct error *error) {
    const struct settings *settings = invocation->settings;
    json_auto_t *body = NULL;
    TRY(body_for_sandbox(&invocation->remote, settings, &body, error));
    if (settings->environment.count > 0)
        json_object_set_new(body, "env", body_assignments(&settings->environment));

    TRY(remote_sandbox_create(&invocation->remote, body, sandbox, error));
    json_auto_t *made = NULL;
    if (settings->json)
        TRY(remote_get(&invocation->remote, &made, error, "/v1/sandboxes/%s", sandbox->id.text));
    else
        made = json_pack("{s:s}", "id", sandbox->id.text);
    output_made(settings, made, "id");
    return output_flush(error);
}

static int request_create(struct invocation *invocation, struct error *error) {
    struct remote_sandbox sandbox = {.profile_changes = invocation->settings->profile_changes};
    if (create(invocation, &sandbox, error) >= 0)
        return EXIT_SUCCESS;

    /* Nobody was told its id, so nobody else would delete it. */
    int status = invocation_report(invocation, error);
    TRY(remote_sandbox_delete(&invocation->remote, &sandbox, error));
    return status;
}

const struct verb create_verbs[] = {
    {
        .name = "create",
        .aliases = "sandbox create",
        .summary = "Make a sandbox, and print its id once it runs",
        .notes = "If that fails or is interrupted, no sandbox is left. With no idle flag, it is\n"
                 "suspended after 6 hours without use, until \"berth wake\".\n",
        .example = "berth create --name build --memory 2048 --idle-timeout 10m",
        .groups = SETTINGS_SANDBOX | SETTINGS_CREATE | SETTINGS_JSON,
        .check = body_check_sandbox,
        .request = request_create,
        .cleans_up = true,
    },
    {0},
};
