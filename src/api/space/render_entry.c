#include "api/space/files.h"
#include "api/space/render_path.h"
#include "api/space/render_values.h"
#include "base/text.h"

json_t *render_entry(const struct wire_entry *entry) {
    const char *name = entry->path[1] ? strrchr(entry->path, '/') + 1 : entry->path;
    bool is_link = entry->type == FILE_TYPE_SYMLINK;

    /* clang-format off */
    return json_pack("{s:o, s:o*, s:o, s:s, s:I, s:I, s:s, s:I, s:I, s:s?, s:s?, s:o?, s:o*, s:s*, s:I}",
        "path",                  render_path(entry->path),
        "path_base64",           render_path_base64(entry->path),
        "name",                  render_path(name),
        "file_type",             file_type_name(entry->type),
        "size_bytes",            (json_int_t)entry->size,
        "mode",                  (json_int_t)entry->mode,
        "modified_at",           timestamp_format((int64_t)entry->modified_at).text,
        "owner_uid",             (json_int_t)entry->uid,
        "owner_gid",             (json_int_t)entry->gid,
        "owner",                 text_unless_empty(entry->owner),
        "group",                 text_unless_empty(entry->group),
        "symlink_target",        is_link ? render_path(entry->target) : NULL,
        "symlink_target_base64", is_link ? render_path_base64(entry->target) : NULL,
        "symlink_target_type",   is_link ? file_type_name(entry->target_type) : NULL,
        "link_count",            (json_int_t)entry->link_count);
    /* clang-format on */
}
