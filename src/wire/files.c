#include "wire/files.h"

#include "base/text.h"
#include "wire/path.h"

#define LENGTH_WIDTH 4

/* clang-format off */
DEFINE_SCHEMA(entry_schema, struct wire_entry,
    FIELD(struct wire_entry, path, PATH, 1, WIRE_PATH_MAX),
    FIELD(struct wire_entry, type, INTEGER, FILE_TYPE_REGULAR, FILE_TYPE_OTHER),
    FIELD(struct wire_entry, size, INTEGER, 0, INT64_MAX),
    FIELD(struct wire_entry, mode, INTEGER, 0, 07777),
    FIELD(struct wire_entry, modified_at, INTEGER, 0, WIRE_FILE_TIME_MAX),
    FIELD(struct wire_entry, uid, INTEGER, 0, UINT32_MAX),
    FIELD(struct wire_entry, gid, INTEGER, 0, UINT32_MAX),
    FIELD(struct wire_entry, owner, TEXT, 0, WIRE_OWNER_NAME_MAX),
    FIELD(struct wire_entry, group, TEXT, 0, WIRE_OWNER_NAME_MAX),
    FIELD(struct wire_entry, link_count, INTEGER, 0, UINT32_MAX),
    FIELD(struct wire_entry, target, PATH, 0, WIRE_PATH_MAX),
    FIELD(struct wire_entry, target_type, INTEGER, FILE_TYPE_NONE, FILE_TYPE_OTHER));

DEFINE_SCHEMA(file_write_schema, struct wire_file_write,
    FIELD(struct wire_file_write, path, PATH, 1, WIRE_PATH_MAX),
    FIELD(struct wire_file_write, data, BYTES, 0, WIRE_WRITE_BYTES_MAX),
    FIELD(struct wire_file_write, append, INTEGER, 0, 1));

DEFINE_SHARED_SCHEMA(file_writes_schema, struct wire_file_writes,
    FIELD_OF(struct wire_file_writes, writes, LIST, 0, WIRE_WRITES_MAX, file_write_schema));
/* clang-format on */

void wire_entry_append(struct buffer *buffer, const struct wire_entry *entry) {
    AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(buffer->limit);
    schema_encode(&entry_schema, entry, &encoded);
    buffer_append_integer(buffer, encoded.length, LENGTH_WIDTH);
    buffer_append(buffer, encoded.data, encoded.length);
}

int wire_entry_take(struct reader *reader, struct wire_entry *ret_entry, struct error *error) {
    size_t length = reader_take_integer(reader, LENGTH_WIDTH);
    const uint8_t *bytes = reader_take(reader, length);
    if (reader->failed)
        return error_set(error, ERROR_PROTOCOL, "an entry that is cut short");

    *ret_entry = (struct wire_entry){0};
    TRY(schema_decode(&entry_schema, bytes, length, ret_entry, error));
    if (!text_equal(ret_entry->path, "/") && !path_is_plain(ret_entry->path))
        return error_set(error, ERROR_PROTOCOL, "an entry whose path is not plain");
    return 0;
}
