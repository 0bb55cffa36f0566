#include "base/text.h"
#include "cli/client/bodies.h"
#include "cli/client/remote_volume.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static const struct column columns[] = {
    {.heading = "ID", .path = "volume_id"},
    {.heading = "NAME", .path = "name"},
    {.heading = "GIB", .path = "size_gib"},
    {.heading = "SANDBOXES", .path = "sandbox_count"},
    {.heading = "PERMISSIONS", .path = "permissions"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {0},
};

static int describe(struct invocation *invocation, const char *text, struct error *error) {
    json_auto_t *volumes = NULL;
    const json_t *volume = NULL;
    TRY(remote_volume_list(&invocation->remote, &volumes, error));
    TRY(names_select(&volume_naming, volumes, text, &volume, error));
    output_item(invocation->settings, columns, volume);
    return EXIT_SUCCESS;
}

static int request_create(struct invocation *invocation, struct error *error) {
    json_auto_t *body = json_pack("{s:s, s:o*}", "name", invocation->operands[0], "size_gib",
                                  body_number(invocation->settings->volume_gib));
    json_auto_t *operation = NULL;
    TRY(remote_send(&invocation->remote, "POST", VOLUMES_ROUTE, body, &operation, error));

    struct volume_id id;
    TRY(volume_id_parse(remote_text(operation, "target_id"), &id, error));
    if (invocation->settings->json)
        return describe(invocation, id.text, error);
    puts(id.text);
    return EXIT_SUCCESS;
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *volumes = NULL;
    TRY(remote_volume_list(&invocation->remote, &volumes, error));
    output_list(invocation->settings, columns, volumes);
    return EXIT_SUCCESS;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    return describe(invocation, invocation->operands[0], error);
}

static int delete_one(struct invocation *invocation, const char *text, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct volume_id id;
    TRY(remote_volume_find(remote, text, &id, error));
    AUTO_FREE char *path = text_format(VOLUMES_ROUTE "/%s", id.text);
    return remote_send(remote, "DELETE", path, NULL, NULL, error);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, delete_one, error);
}

const struct verb volume_verbs[] = {
    {
        .name = "volume create",
        .operands = "NAME",
        .summary = "Make a disk that outlives the sandboxes that mount it, and print its id",
        .notes = "Mount it with --volume on create or run. It takes room only as it fills.\n",
        .example = "berth volume create cache --size 20",
        .groups = SETTINGS_VOLUME | SETTINGS_JSON,
        .request = request_create,
    },
    {
        .name = "volume ls",
        .summary = "List volumes, oldest first",
        .example = "berth volume ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "volume inspect",
        .operands = "VOLUME",
        .summary = "Describe a volume",
        .example = "berth volume inspect cache",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "volume rm",
        .operands = "VOLUME...",
        .summary = "Delete volumes that no sandbox has, and all that is in them",
        .example = "berth volume rm cache",
        .request = request_delete,
    },
    {0},
};
