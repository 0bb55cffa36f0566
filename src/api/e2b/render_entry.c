#include <inttypes.h>

#include "api/e2b/files.h"
#include "api/space/render_path.h"
#include "base/text.h"

#define PERMISSION_BITS 0777

static json_t *render_name(const struct wire_entry *entry) {
    return render_path(entry->path[1] ? strrchr(entry->path, '/') + 1 : entry->path);
}

/* NULL if it has none. */
static json_t *render_metadata(const struct wire_entry *entry) {
    json_t *metadata = entry->metadata.count > 0 ? json_object() : NULL;
    for (size_t i = 0; i < entry->metadata.count; i++) {
        const struct wire_metadata *each = &entry->metadata.items[i];
        json_object_set_new(metadata, each->name, json_string(each->value));
    }
    return metadata;
}

/* A link has the type of what it leads to, if E2B has a name for that. */
static const char *type_name(const struct wire_entry *entry) {
    bool is_link = entry->type == FILE_TYPE_SYMLINK;
    switch (is_link ? entry->target_type : entry->type) {
    case FILE_TYPE_REGULAR:
        return "FILE_TYPE_FILE";
    case FILE_TYPE_DIRECTORY:
        return "FILE_TYPE_DIRECTORY";
    default:
        return is_link ? "FILE_TYPE_SYMLINK" : NULL;
    }
}

static json_t *render_permissions(const struct wire_entry *entry) {
    static const char kinds[] = {[FILE_TYPE_REGULAR] = '-',
                                 [FILE_TYPE_DIRECTORY] = 'd',
                                 [FILE_TYPE_SYMLINK] = 'L',
                                 [FILE_TYPE_OTHER] = '?'};
    char text[] = "-rwxrwxrwx";
    text[0] = kinds[entry->type];
    for (size_t i = 1; text[i]; i++)
        if (!(entry->mode & (PERMISSION_BITS + 1) >> i))
            text[i] = '-';
    return json_string(text);
}

static json_t *render_owner(const char *name, uint64_t id) {
    return *name ? json_string(name) : json_sprintf("%" PRIu64, id);
}

json_t *e2b_render_entry(const struct wire_entry *entry) {
    bool is_link = entry->type == FILE_TYPE_SYMLINK;
    const char *target = *entry->real_target ? entry->real_target : entry->target;

    /* clang-format off */
    return json_pack("{s:o, s:o, s:s*, s:o, s:I, s:o, s:o, s:o, s:s, s:b, s:o*, s:o*}",
        "name",          render_name(entry),
        "path",          render_path(entry->path),
        "type",          type_name(entry),
        "size",          json_sprintf("%" PRIu64, entry->size),
        "mode",          (json_int_t)(entry->mode & PERMISSION_BITS),
        "permissions",   render_permissions(entry),
        "owner",         render_owner(entry->owner, entry->uid),
        "group",         render_owner(entry->group, entry->gid),
        "modifiedTime",  timestamp_format((int64_t)entry->modified_at).text,
        "isSymlink",     is_link,
        "symlinkTarget", is_link ? render_path(target) : NULL,
        "metadata",      render_metadata(entry));
    /* clang-format on */
}

json_t *e2b_render_upload(const struct wire_entry *entry) {
    return json_pack("{s:o, s:o, s:s, s:o*}", "name", render_name(entry), "path",
                     render_path(entry->path), "type", "file", "metadata", render_metadata(entry));
}
