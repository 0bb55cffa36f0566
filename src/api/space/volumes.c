/* Handlers for volumes, and their mounts in a sandbox's JSON. */
#include "api/space/volumes.h"

#include "api/call.h"
#include "api/space/render_values.h"
#include "api/space/routes.h"
#include "base/text.h"
#include "control/volumes.h"
#include "model/field.h"

/* SPACE's name for a block device. */
#define VOLUME_TYPE "ebs"
#define VOLUMES_PER_PAGE 100

static const char *const volume_fields[] = {"type", "size_gib", "name"};
static const char *const mount_fields[] = {"mount", "permissions", "volume_id", "type", "size_gib"};
static const char *const permissions[] = {[false] = "read_only", [true] = "read_write"};

static int check_fields(json_t *object, const char *const *fields, unsigned count,
                        struct error *error) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        if (text_index(name, fields, count) == count)
            return error_set(error, ERROR_WRONG_SHAPE, "a volume has no field \"%.64s\"", name);
    }
    return 0;
}

/* Returns whether the object describes a new volume. `prefix` starts the names of its fields. */
static int parse_size(const json_t *object, const char *prefix, int64_t *ret_size_gib,
                      struct error *error) {
    AUTO_FREE char *type_field = text_format("%stype", prefix);
    AUTO_FREE char *size_field = text_format("%ssize_gib", prefix);
    AUTO_FREE char *type = NULL;
    if (TRY(body_get_text(object, type_field, &type, error)) && !text_equal(type, VOLUME_TYPE))
        return field_invalid(error, type_field, "must be \"" VOLUME_TYPE "\"");

    *ret_size_gib = VOLUME_GIB_DEFAULT;
    bool has_size = TRY(body_get_integer(object, size_field, ret_size_gib, error));
    TRY(volume_size_check(size_field, *ret_size_gib, error));
    return type || has_size;
}

static int parse_mounted_volume(const json_t *item, const char *prefix, struct volume_mount *mount,
                                struct error *error) {
    AUTO_FREE char *field = text_format("%svolume_id", prefix);
    AUTO_FREE char *reference = NULL;
    int64_t size_gib = 0;
    bool exists = TRY(body_get_text(item, field, &reference, error));
    bool is_new = TRY(parse_size(item, prefix, &size_gib, error));
    if (exists == is_new)
        return field_invalid(error, field, "must be given, or else type and size_gib");
    if (exists)
        return volume_mount_refer(mount, field, reference, error);

    mount->size_gib = (uint32_t)size_gib;
    return mount->writable ? 0 : field_invalid(error, field, "is needed for a read_only mount");
}

static int parse_mount(json_t *item, size_t index, struct volume_mounts *mounts,
                       struct error *error) {
    AUTO_FREE char *prefix = text_format("volume_mounts[%zu].", index);
    AUTO_FREE char *path_field = text_format("%smount", prefix);
    AUTO_FREE char *permissions_field = text_format("%spermissions", prefix);
    AUTO_FREE char *path = NULL;
    AUTO_FREE char *asked = NULL;
    TRY(check_fields(item, mount_fields, ARRAY_SIZE(mount_fields), error));
    if (!TRY(body_get_text(item, path_field, &path, error)))
        return field_wrong_shape(error, path_field, "is required");

    TRY(body_get_text(item, permissions_field, &asked, error));
    struct volume_mount mount = {.writable = !asked || text_equal(asked, permissions[true])};
    if (!mount.writable && !text_equal(asked, permissions[false]))
        return field_invalid(error, permissions_field, "must be \"read_write\" or \"read_only\"");

    TRY(parse_mounted_volume(item, prefix, &mount, error));
    return volume_mounts_add(mounts, &mount, path_field, path, error);
}

int space_parse_volume_mounts(const json_t *body, struct volume_mounts *mounts,
                              struct error *error) {
    const json_t *array = body_member(body, "volume_mounts");
    if (array && !json_is_array(array))
        return field_wrong_shape(error, "volume_mounts", "must be an array");

    for (size_t i = 0; i < json_array_size(array); i++)
        TRY(parse_mount(json_array_get(array, i), i, mounts, error));
    return 0;
}

json_t *space_render_volume_mounts(const struct volume_mounts *mounts) {
    json_t *array = mounts->count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < mounts->count; i++) {
        const struct volume_mount *mount = &mounts->items[i];
        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:s}", "volume_id", mount->volume.text, "mount",
                                        mount->path, "permissions", permissions[mount->writable]));
    }
    return array;
}

static json_t *render_volume(const struct volume *volume) {
    bool attached = volume->holders > 0;

    /* clang-format off */
    return json_pack("{s:s, s:s?, s:s, s:i, s:s, s:s?, s:i, s:s?, s:s?, s:b, s:b, s:o}",
        "volume_id",        volume->id.text,
        "name",             text_unless_empty(volume->name),
        "type",             VOLUME_TYPE,
        "size_gib",         (int)volume->size_gib,
        "state",            attached ? "attached" : "available",
        "sandbox_id",       text_unless_empty(volume->holder.text),
        "sandbox_count",    (int)volume->holders,
        "mount",            text_unless_empty(volume->path),
        "permissions",      attached ? permissions[volume->has_writer] : NULL,
        "retained",         volume->retained,
        "delete_requested", false,
        "created_at",       render_time(volume->created_at));
    /* clang-format on */
}

json_t *space_render_volume_operation(const struct volume_operation *operation) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:n, s:n, s:n, s:n, s:o, s:o, s:o, s:o}",
        "id",           operation->id.text,
        "kind",         operation->deletes ? "delete_volume" : "create_volume",
        "cause",        operation_cause_name(CAUSE_REQUEST),
        "state",        operation_state_name(OPERATION_SUCCEEDED),
        "target_type",  "volume",
        "target_id",    operation->volume.text,
        "progress_message",
        "terminal_error_code",
        "terminal_error",
        "result",
        "created_at",   render_time(operation->created_at),
        "started_at",   render_time(operation->created_at),
        "completed_at", render_time(operation->created_at),
        "updated_at",   render_time(operation->created_at));
    /* clang-format on */
}

int space_create_volume(struct api_call *call, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *name = NULL;
    int64_t size_gib = 0;
    TRY(api_call_parse_body(call, &body, error));
    TRY(check_fields(body, volume_fields, ARRAY_SIZE(volume_fields), error));
    TRY(parse_size(body, "", &size_gib, error));
    TRY(body_get_text(body, "name", &name, error));

    struct volume_operation operation;
    TRY(control_create_volume(call->control, name, size_gib, &call->idempotency, &operation,
                              error));
    return api_reply(call, 202, space_render_volume_operation(&operation), error);
}

int space_list_volumes(struct api_call *call, struct error *error) {
    const char *given = url_query_find(&call->query, "after");
    struct volume_id after;
    if (given)
        TRY(id_parse("", "after", given, after.text, error));

    AUTO(volume_page_clear) struct volume_page page = {0};
    TRY(control_list_volumes(call->control, given ? &after : NULL, VOLUMES_PER_PAGE, &page, error));
    json_t *items = json_array();
    for (size_t i = 0; i < page.count; i++)
        json_array_append_new(items, render_volume(&page.items[i]));

    const char *next = page.more ? page.items[page.count - 1].id.text : NULL;
    return api_reply(call, 200, json_pack("{s:o, s:s?}", "volumes", items, "next_after", next),
                     error);
}

int space_get_volume(struct api_call *call, struct error *error) {
    struct volume_id id;
    struct volume volume;
    TRY(volume_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(control_get_volume(call->control, &id, &volume, error));
    return api_reply(call, 200, render_volume(&volume), error);
}

int space_delete_volume(struct api_call *call, struct error *error) {
    struct volume_id id;
    struct volume_operation operation;
    TRY(volume_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(control_delete_volume(call->control, &id, &call->idempotency, &operation, error));
    return api_reply(call, 202, space_render_volume_operation(&operation), error);
}
