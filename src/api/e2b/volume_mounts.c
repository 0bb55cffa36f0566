#include "api/e2b/volume_mounts.h"

#include "base/text.h"
#include "model/field.h"

#define MOUNTS "volumeMounts"

static int parse_mount(const json_t *item, size_t index, struct volume_mounts *mounts,
                       struct error *error) {
    AUTO_FREE char *field = text_format(MOUNTS "[%zu]", index);
    AUTO_FREE char *name_field = text_format("%s.name", field);
    AUTO_FREE char *path_field = text_format("%s.path", field);
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *path = NULL;
    if (json_object_size(item) != 2 || !TRY(body_get_text(item, name_field, &name, error)) ||
        !TRY(body_get_text(item, path_field, &path, error)))
        return field_wrong_shape(error, field, "must have a name and a path, and nothing else");

    struct volume_mount mount = {.writable = true};
    TRY(volume_mount_refer(&mount, name_field, name, error));
    return volume_mounts_add(mounts, &mount, path_field, path, error);
}

int e2b_parse_volume_mounts(const json_t *body, struct sandbox_request *request,
                            struct error *error) {
    const json_t *array = body_member(body, MOUNTS);
    if (array && !json_is_array(array))
        return field_wrong_shape(error, MOUNTS, "must be an array");

    for (size_t i = 0; i < json_array_size(array); i++)
        TRY(parse_mount(json_array_get(array, i), i, &request->mounts, error));
    return 0;
}

json_t *e2b_render_volume_mounts(const struct sandbox_request *request) {
    json_t *array = json_array();
    for (size_t i = 0; i < request->mounts.count; i++) {
        const struct volume_mount *mount = &request->mounts.items[i];
        const char *name = *mount->name ? mount->name : mount->volume.text;
        json_array_append_new(array, json_pack("{s:s, s:s}", "name", name, "path", mount->path));
    }
    return array;
}
