#include "model/volume.h"
#include "base/text.h"
#include "cli/client/bodies.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

#define COLLECTION "/v1/volumes"

static const struct column columns[] = {
    {.heading = "ID", .path = "volume_id"},
    {.heading = "NAME", .path = "name"},
    {.heading = "GIB", .path = "size_gib"},
    {.heading = "SANDBOXES", .path = "sandbox_count"},
    {.heading = "PERMISSIONS", .path = "permissions"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {0},
};

static int request_create(struct invocation *invocation, struct error *error) {
    json_auto_t *body = json_pack("{s:s, s:o*}", "name", invocation->operands[0], "size_gib",
                                  body_number(invocation->settings->volume_gib));
    json_auto_t *operation = NULL;
    TRY(remote_send(&invocation->remote, "POST", COLLECTION, body, &operation, error));

    struct volume_id id;
    TRY(volume_id_parse(remote_text(operation, "target_id"), &id, error));
    puts(id.text);
    return EXIT_SUCCESS;
}

static int list(struct remote *remote, json_t *volumes, struct error *error) {
    struct volume_id after = {{0}};
    for (unsigned pages = 0; pages < VOLUMES_MAX; pages++) {
        json_auto_t *page = NULL;
        TRY(remote_get(remote, &page, error, COLLECTION "%s%s", pages > 0 ? "?after=" : "",
                       after.text));
        if (json_array_extend(volumes, json_object_get(page, "volumes")) < 0)
            return error_set(error, ERROR_PROTOCOL, "the server's reply is not a page of volumes");
        if (volume_id_parse(remote_text(page, "next_after"), &after, NULL) < 0)
            return 0;
    }
    return error_set(error, ERROR_TOO_LARGE, COLLECTION " has over %d pages", VOLUMES_MAX);
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *volumes = json_array();
    TRY(list(&invocation->remote, volumes, error));
    output_list(invocation->settings, columns, volumes);
    return EXIT_SUCCESS;
}

static int find(struct remote *remote, const char *text, struct volume_id *ret_id,
                struct error *error) {
    if (volume_id_parse(text, ret_id, NULL) >= 0)
        return 0;

    json_auto_t *volumes = json_array();
    TRY(list(remote, volumes, error));
    for (size_t i = 0; *text && i < json_array_size(volumes); i++) {
        const json_t *volume = json_array_get(volumes, i);
        if (text_equal(remote_text(volume, "name"), text))
            return volume_id_parse(remote_text(volume, "volume_id"), ret_id, error);
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "there is no volume \"%s\"; \"berth volume ls\" lists them", text);
}

static int delete_one(struct remote *remote, const char *text, struct error *error) {
    struct volume_id id;
    TRY(find(remote, text, &id, error));
    AUTO_FREE char *path = text_format(COLLECTION "/%s", id.text);
    return remote_send(remote, "DELETE", path, NULL, NULL, error);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    int status = EXIT_SUCCESS;
    for (char *const *operand = invocation->operands; *operand; operand++)
        if (delete_one(&invocation->remote, *operand, error) < 0)
            invocation_report_one(invocation, error, &status);
    return status;
}

const struct verb volume_verbs[] = {
    {
        .name = "volume create",
        .operands = "NAME",
        .summary = "Make a disk that outlives the sandboxes that mount it, and print its id",
        .notes = "Mount it with --volume on create or run. It takes room only as it fills.\n",
        .example = "berth volume create cache --size 20",
        .groups = SETTINGS_VOLUME,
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
        .name = "volume rm",
        .operands = "VOLUME...",
        .summary = "Delete volumes that no sandbox has, and all that is in them",
        .example = "berth volume rm cache",
        .request = request_delete,
    },
    {0},
};
