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

DEFINE_SCHEMA(metadata_schema, struct wire_metadata,
    FIELD(struct wire_metadata, name, TEXT, 1, WIRE_METADATA_NAME_MAX),
    FIELD(struct wire_metadata, value, TEXT, 0, WIRE_METADATA_SIZE_MAX));

/* In a full entry, it follows the rest as a record of its own. */
DEFINE_SCHEMA(supplement_schema, struct wire_entry,
    FIELD(struct wire_entry, real_target, PATH, 0, WIRE_PATH_MAX),
    FIELD_OF(struct wire_entry, metadata, LIST, 0, WIRE_METADATA_MAX, metadata_schema));

DEFINE_SCHEMA(file_write_schema, struct wire_file_write,
    FIELD(struct wire_file_write, path, PATH, 1, WIRE_PATH_MAX),
    FIELD(struct wire_file_write, data, BYTES, 0, WIRE_WRITE_BYTES_MAX),
    FIELD(struct wire_file_write, append, INTEGER, 0, 1));

DEFINE_SHARED_SCHEMA(file_writes_schema, struct wire_file_writes,
    FIELD_OF(struct wire_file_writes, writes, LIST, 0, WIRE_WRITES_MAX, file_write_schema));
/* clang-format on */

static void append_record(struct buffer *buffer, const struct schema *schema,
                          const struct wire_entry *entry) {
    AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(buffer->limit);
    schema_encode(schema, entry, &encoded);
    buffer_append_integer(buffer, encoded.length, LENGTH_WIDTH);
    buffer_append(buffer, encoded.data, encoded.length);
}

static int take_record(struct reader *reader, const struct schema *schema, struct wire_entry *entry,
                       struct error *error) {
    size_t length = reader_take_integer(reader, LENGTH_WIDTH);
    const uint8_t *bytes = reader_take(reader, length);
    if (reader->failed)
        return error_set(error, ERROR_PROTOCOL, "an entry that is cut short");
    return schema_decode(schema, bytes, length, entry, error);
}

void wire_entry_append(struct buffer *buffer, const struct wire_entry *entry) {
    append_record(buffer, &entry_schema, entry);
}

int wire_entry_take(struct reader *reader, struct wire_entry *ret_entry, struct error *error) {
    *ret_entry = (struct wire_entry){0};
    TRY(take_record(reader, &entry_schema, ret_entry, error));
    if (!text_equal(ret_entry->path, "/") && !path_is_plain(ret_entry->path))
        return error_set(error, ERROR_PROTOCOL, "an entry whose path is not plain");
    return 0;
}

void wire_full_entry_append(struct buffer *buffer, const struct wire_entry *entry) {
    wire_entry_append(buffer, entry);
    append_record(buffer, &supplement_schema, entry);
}

int wire_full_entry_take(struct reader *reader, struct wire_entry *ret_entry, struct error *error) {
    TRY(wire_entry_take(reader, ret_entry, error));
    int result = take_record(reader, &supplement_schema, ret_entry, error);
    if (result < 0)
        wire_entry_clear(ret_entry);
    return result;
}

void wire_entry_clear(struct wire_entry *entry) {
    schema_clear(&supplement_schema, entry);
}
