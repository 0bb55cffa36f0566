#include "wire/build.h"

#include <limits.h>

#include "base/text.h"

#define ITEMS_MAX 4096

DEFINE_SCHEMA(item_schema, struct text_item,
              FIELD(struct text_item, text, PATH, 0, BUILD_JOB_SIZE_MAX));

DEFINE_SHARED_SCHEMA(wire_build_schema, struct wire_build,
                     FIELD(struct wire_build, action, INTEGER, 0, BUILD_ACTION_COUNT - 1),
                     FIELD(struct wire_build, path, PATH, 0, PATH_MAX),
                     FIELD(struct wire_build, user, PATH, 0, PATH_MAX),
                     FIELD_OF(struct wire_build, arguments, LIST, 0, ITEMS_MAX, item_schema),
                     FIELD_OF(struct wire_build, environment, LIST, 0, ITEMS_MAX, item_schema),
                     FIELD(struct wire_build, is_file, INTEGER, 0, 1),
                     FIELD(struct wire_build, name, PATH, 0, NAME_MAX),
                     FIELD(struct wire_build, mode, INTEGER, 0, BUILD_OWN_MODE),
                     FIELD(struct wire_build, keeps_owners, INTEGER, 0, 1),
                     FIELD(struct wire_build, unpacks, INTEGER, 0, 1),
                     FIELD(struct wire_build, digest, TEXT, 0, 64),
                     FIELD(struct wire_build, diff_id, TEXT, 0, 64),
                     FIELD(struct wire_build, certificate, TEXT, 0, WIRE_CERTIFICATE_MAX));

void wire_build_append(struct buffer *buffer, const struct wire_build *job) {
    AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(BUILD_JOB_SIZE_MAX);
    schema_encode(&wire_build_schema, job, &encoded);
    buffer_append_integer(buffer, encoded.length, sizeof(uint32_t));
    buffer_append(buffer, encoded.data, encoded.length);
    buffer->failed |= encoded.failed;
}

char *build_path_clean(const char *path) {
    char *clean = text_duplicate(path);
    char *end = clean;
    while (*path) {
        size_t length = strcspn(path, "/");
        if (length == 2 && text_after(path, "..")) {
            end = memrchr(clean, '/', (size_t)(end - clean)) ?: clean;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (end > clean)
                *end++ = '/';
            end = mempcpy(end, path, length);
        }
        path += length + (path[length] == '/');
    }
    *end = '\0';
    return clean;
}
