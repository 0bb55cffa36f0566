#include "base/text.h"
#include "cli/client/bodies.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/activity.h"
#include "cli/text/output.h"
#include "cli/verbs/actions.h"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "SANDBOX", .path = "sandbox_id"},
    {.heading = "STATE", .path = "state"},
    {.heading = "TIER", .path = "retention_tier"},
    {.heading = "SIZE", .path = "size_bytes", .format = cell_bytes},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {.heading = "LABEL", .path = "label"},
    {0},
};

static int take(struct invocation *invocation, struct snapshot_id *ret_id, struct error *error) {
    struct sandbox_id sandbox;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &sandbox, error));

    ACTIVITY("taking a snapshot of %s", invocation->operands[0]);
    json_auto_t *body = json_pack("{s:s*}", "label", invocation->settings->label);
    json_auto_t *result = NULL;
    const struct remote_change change = {"POST", "/snapshots", body};
    TRY(remote_operation_perform(&invocation->remote, &sandbox, &change, &result, error));
    return snapshot_id_parse(remote_text(result, "snapshot_id"), ret_id, error);
}

static int describe(struct invocation *invocation, const struct snapshot_id *id,
                    struct error *error) {
    json_auto_t *snapshot = NULL;
    TRY(remote_get(&invocation->remote, &snapshot, error, "/v1/snapshots/%s", id->text));
    output_item(invocation->settings, columns, snapshot);
    return EXIT_SUCCESS;
}

static int request_create(struct invocation *invocation, struct error *error) {
    struct snapshot_id id;
    TRY(take(invocation, &id, error));
    if (invocation->settings->json)
        return describe(invocation, &id, error);
    puts(id.text);
    return EXIT_SUCCESS;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    struct snapshot_id id;
    TRY(names_find_snapshot(&invocation->remote, invocation->operands[0], &id, error));
    return describe(invocation, &id, error);
}

static int request_list(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    json_auto_t *snapshots = NULL;
    if (invocation->operands[0]) {
        struct sandbox_id sandbox;
        TRY(names_find_sandbox(remote, invocation->operands[0], &sandbox, error));
        TRY(remote_list_of(remote, &sandbox, "snapshots", &snapshots, error));
    } else {
        TRY(remote_list(remote, "/v1/snapshots", &snapshots, error));
    }

    output_list(invocation->settings, columns, snapshots);
    return EXIT_SUCCESS;
}

static int request_delete(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    int status = EXIT_SUCCESS;

    /* All are looked up first, since a deletion could give an ambiguous label a meaning. */
    AUTO(text_list_clear) struct text_list paths = {0};
    for (char *const *operand = invocation->operands; *operand; operand++) {
        struct snapshot_id id;
        if (names_find_snapshot(remote, *operand, &id, error) >= 0)
            text_list_add_format(&paths, "/v1/snapshots/%s", id.text);
        else
            invocation_report_one(invocation, error, &status);
    }

    for (size_t i = 0; i < paths.count; i++)
        if (remote_send(remote, "DELETE", paths.items[i], NULL, NULL, error) < 0)
            invocation_report_one(invocation, error, &status);
    return status;
}

static int request_enable(struct invocation *invocation, struct error *error) {
    (void)error;
    const struct settings *settings = invocation->settings;
    json_auto_t *body = json_pack("{s:s*, s:o*}", "interval", settings->interval, "retain",
                                  body_number(settings->retain));
    return actions_apply(invocation, &(struct remote_change){"POST", ":enable_snapshots", body});
}

static int request_disable(struct invocation *invocation, struct error *error) {
    (void)error;
    return actions_apply(invocation, &(struct remote_change){"POST", ":disable_snapshots", NULL});
}

static int request_rollback(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct sandbox_id sandbox;
    AUTO_FREE char *name = NULL;
    TRY(names_find_sandbox(remote, invocation->operands[0], &sandbox, error));
    TRY(names_complete_snapshot(remote, invocation->operands[1], &name, error));

    ACTIVITY("rolling %s back", invocation->operands[0]);
    json_auto_t *body = json_pack("{s:s}", "snapshot_name", name);
    const struct remote_change change = {"POST", ":rollback", body};
    return remote_operation_perform(remote, &sandbox, &change, NULL, error);
}

const struct verb snapshot_verbs[] = {
    {
        .name = "snapshot create",
        .operands = "SANDBOX",
        .summary = "Save a sandbox's memory and disk, and print the snapshot's id",
        .notes = "The sandbox carries on, and the snapshot outlives it.\n",
        .example = "berth snapshot create build --label before-upgrade",
        .groups = SETTINGS_SNAPSHOT | SETTINGS_JSON,
        .request = request_create,
    },
    {
        .name = "snapshot ls",
        .operands = "[SANDBOX]",
        .summary = "List all snapshots, or one sandbox's, newest first",
        .example = "berth snapshot ls build",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "snapshot inspect",
        .operands = "SNAPSHOT",
        .summary = "Describe a snapshot",
        .example = "berth snapshot inspect before-upgrade",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "snapshot rm",
        .operands = "SNAPSHOT...",
        .summary = "Delete snapshots; sandboxes that started from them carry on",
        .example = "berth snapshot rm before-upgrade",
        .request = request_delete,
    },
    {
        .name = "snapshot enable",
        .operands = "SANDBOX...",
        .summary = "Take snapshots of sandboxes at intervals, while they run",
        .example = "berth snapshot enable build --interval 5m --retain 12",
        .groups = SETTINGS_SCHEDULE,
        .request = request_enable,
    },
    {
        .name = "snapshot disable",
        .operands = "SANDBOX...",
        .summary = "Stop taking snapshots at intervals",
        .example = "berth snapshot disable build",
        .request = request_disable,
    },
    {
        .name = "rollback",
        .operands = "SANDBOX SNAPSHOT",
        .summary = "Put a sandbox back as it was in a snapshot, processes included",
        .notes =
            "What it has done since is lost. A label means the sandbox's newest snapshot with\n"
            "that label, and \"checkpoint\" means its checkpoint.\n",
        .example = "berth rollback build before-upgrade",
        .request = request_rollback,
    },
    {0},
};
