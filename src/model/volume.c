#include "model/volume.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/field.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* The agent needs what is mounted there. */
static const char *const reserved_paths[] = {"/dev", "/proc", "/sys"};

void volume_page_clear(struct volume_page *page) {
    free(page->items);
    *page = (struct volume_page){0};
}

int volume_name_check(const char *field, const char *name, struct error *error) {
    size_t length = strlen(name);
    if (length == 0 || length > VOLUME_NAME_MAX || strspn(name, NAME_LETTERS) != length)
        return field_invalid(error, field, "must be 1 to %d letters, digits, \"_\" and \"-\"",
                             VOLUME_NAME_MAX);

    struct volume_id id;
    if (volume_id_parse(name, &id, NULL) >= 0)
        return field_invalid(error, field, "must not be a UUID, which would be taken for an id");
    return 0;
}

int volume_size_check(const char *field, int64_t size_gib, struct error *error) {
    if (size_gib < 1 || size_gib > VOLUME_GIB_MAX)
        return field_invalid(error, field, "must be from 1 to %d", VOLUME_GIB_MAX);
    return 0;
}

int volume_mount_refer(struct volume_mount *mount, const char *field, const char *text,
                       struct error *error) {
    if (volume_id_parse(text, &mount->volume, NULL) >= 0)
        return 0;
    TRY(volume_name_check(field, text, error));
    text_copy(mount->name, sizeof mount->name, text);
    return 0;
}

static bool is_within(const char *path, const char *folder) {
    const char *rest = text_after(path, folder);
    return rest && (*rest == '/' || !*rest);
}

static int check_path(const char *field, const char *path, struct error *error) {
    AUTO_FREE char *ended = text_format("%s/", path);
    if (*path != '/' || strlen(path) > VOLUME_MOUNT_PATH_MAX || strstr(ended, "//") ||
        strstr(ended, "/./") || strstr(ended, "/../"))
        return field_invalid(error, field,
                             "must be an absolute path below \"/\" of at most %d bytes, with no "
                             "\".\", \"..\" or spare slash",
                             VOLUME_MOUNT_PATH_MAX);

    for (size_t i = 0; i < ARRAY_SIZE(reserved_paths); i++)
        if (is_within(path, reserved_paths[i]))
            return field_invalid(error, field, "must not be in %s", reserved_paths[i]);
    return 0;
}

static struct volume_mount *append(struct volume_mounts *mounts, const struct volume_mount *mount) {
    mounts->items = memory_resize(mounts->items, mounts->count + 1, sizeof *mounts->items);
    mounts->items[mounts->count] = *mount;
    return &mounts->items[mounts->count++];
}

int volume_mounts_add(struct volume_mounts *mounts, const struct volume_mount *mount,
                      const char *field, const char *path, struct error *error) {
    if (mounts->count == VOLUME_MOUNTS_MAX)
        return field_invalid(error, field, "is past the limit of %d volumes in a sandbox",
                             VOLUME_MOUNTS_MAX);
    TRY(check_path(field, path, error));
    for (size_t i = 0; i < mounts->count; i++)
        if (is_within(path, mounts->items[i].path) || is_within(mounts->items[i].path, path))
            return field_invalid(error, field, "overlaps the mount at %s", mounts->items[i].path);

    text_copy(append(mounts, mount)->path, sizeof mount->path, path);
    return 0;
}

bool volume_mounts_have_writer(const struct volume_mounts *mounts) {
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].writable)
            return true;
    return false;
}

char *volume_mounts_encode(const struct volume_mounts *mounts) {
    if (mounts->count == 0)
        return NULL;

    json_auto_t *array = json_array();
    for (size_t i = 0; i < mounts->count; i++) {
        const struct volume_mount *mount = &mounts->items[i];
        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:i, s:s, s:b}", "id", mount->volume.text,
                                        "name", mount->name, "size_gib", (int)mount->size_gib,
                                        "path", mount->path, "writable", mount->writable));
    }
    return json_dumps(array, JSON_COMPACT);
}

bool volume_mounts_decode(const char *text, struct volume_mounts *ret_mounts) {
    if (!text)
        return true;

    json_auto_t *array = json_loads(text, 0, NULL);
    bool whole = json_is_array(array) && json_array_size(array) <= VOLUME_MOUNTS_MAX;
    for (size_t i = 0; whole && i < json_array_size(array); i++) {
        json_t *object = json_array_get(array, i);
        struct volume_mount mount = {
            .size_gib = (uint32_t)json_integer_value(json_object_get(object, "size_gib")),
            .writable = json_is_true(json_object_get(object, "writable")),
        };
        whole = json_copy_text(object, "id", mount.volume.text, sizeof mount.volume.text) &&
                json_copy_text(object, "name", mount.name, sizeof mount.name) &&
                json_copy_text(object, "path", mount.path, sizeof mount.path);
        append(ret_mounts, &mount);
    }
    return whole;
}

void volume_mounts_clear(struct volume_mounts *mounts) {
    free(mounts->items);
    *mounts = (struct volume_mounts){0};
}
