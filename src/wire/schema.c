#include "wire/schema.h"

#include "base/memory.h"
#include "base/text.h"

#define COUNT_WIDTH 4

/* The layout of every WIRE_LIST. It is copied in and out, since their types differ. */
struct any_list {
    uint8_t *items;
    size_t count;
};

static struct any_list list_at(const void *member) {
    struct any_list list;
    memcpy(&list, member, sizeof list);
    return list;
}

static void encode_bytes(const struct wire_bytes *bytes, struct buffer *buffer,
                         struct loans *loans) {
    buffer_append_integer(buffer, bytes->length, COUNT_WIDTH);
    if (loans && bytes->length >= LOAN_SIZE_MIN && loans->count < LOANS_MAX) {
        loans->items[loans->count++] = (struct loan){buffer->length, *bytes};
        loans->size += bytes->length;
    } else {
        buffer_append(buffer, bytes->data, bytes->length);
    }
}

static void encode_field(const struct field *field, const void *member, struct buffer *buffer,
                         struct loans *loans) {
    switch (field->kind) {
    case FIELD_INTEGER:
        buffer_append_integer(buffer, *(const uint64_t *)member, sizeof(uint64_t));
        break;
    case FIELD_TEXT:
    case FIELD_PATH: {
        const char *text = *(const char *const *)member ?: "";
        buffer_append_integer(buffer, strlen(text), COUNT_WIDTH);
        buffer_append(buffer, text, strlen(text) + 1);
        break;
    }
    case FIELD_BYTES:
        encode_bytes(member, buffer, loans);
        break;
    case FIELD_RECORD:
        schema_encode_lending(field->inner, member, buffer, loans);
        break;
    case FIELD_LIST: {
        struct any_list list = list_at(member);
        buffer_append_integer(buffer, list.count, COUNT_WIDTH);
        for (size_t i = 0; i < list.count; i++)
            schema_encode_lending(field->inner, list.items + i * field->inner->size, buffer, loans);
        break;
    }
    }
}

void schema_encode_lending(const struct schema *schema, const void *value, struct buffer *buffer,
                           struct loans *loans) {
    for (size_t i = 0; i < schema->field_count; i++)
        encode_field(&schema->fields[i], (const uint8_t *)value + schema->fields[i].offset, buffer,
                     loans);
}

void schema_encode(const struct schema *schema, const void *value, struct buffer *buffer) {
    schema_encode_lending(schema, value, buffer, NULL);
}

static int decode_record(const struct schema *schema, struct reader *reader, void *value,
                         struct error *error);

static int bad_field(const struct field *field, struct error *error) {
    return error_set(error, ERROR_PROTOCOL, "a bad value for \"%s\"", field->name);
}

static int decode_list(const struct field *field, struct reader *reader, size_t count, void *member,
                       struct error *error) {
    /* Each item takes some of the payload, so a short message cannot claim much memory. */
    if (count > reader->length / COUNT_WIDTH)
        return bad_field(field, error);

    struct any_list list = {memory_new(count, field->inner->size), count};
    memcpy(member, &list, sizeof list);
    for (size_t i = 0; i < count; i++)
        TRY(decode_record(field->inner, reader, list.items + i * field->inner->size, error));
    return 0;
}

static int decode_field(const struct field *field, struct reader *reader, void *member,
                        struct error *error) {
    if (field->kind == FIELD_RECORD)
        return decode_record(field->inner, reader, member, error);

    uint64_t number =
        reader_take_integer(reader, field->kind == FIELD_INTEGER ? sizeof number : COUNT_WIDTH);
    if (reader->failed || number < field->min || number > field->max)
        return bad_field(field, error);

    if (field->kind == FIELD_LIST)
        return decode_list(field, reader, number, member, error);

    if (field->kind == FIELD_INTEGER) {
        *(uint64_t *)member = number;
    } else if (field->kind == FIELD_BYTES) {
        *(struct wire_bytes *)member = (struct wire_bytes){reader_take(reader, number), number};
    } else {
        const char *text = (const char *)reader_take(reader, number + 1);
        if (!text || strnlen(text, number + 1) != number ||
            (field->kind == FIELD_TEXT && !utf8_is_valid(text, number)))
            return bad_field(field, error);
        *(const char **)member = text;
    }
    return reader->failed ? bad_field(field, error) : 0;
}

static int decode_record(const struct schema *schema, struct reader *reader, void *value,
                         struct error *error) {
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(decode_field(&schema->fields[i], reader, (uint8_t *)value + schema->fields[i].offset,
                         error));
    return 0;
}

int schema_decode(const struct schema *schema, const uint8_t *bytes, size_t length, void *ret_value,
                  struct error *error) {
    struct reader reader = {.data = bytes, .length = length};
    TRY(decode_record(schema, &reader, ret_value, error));
    return reader.length > 0 ? error_set(error, ERROR_PROTOCOL, "bytes past its last field") : 0;
}

void schema_clear(const struct schema *schema, void *value) {
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        uint8_t *member = (uint8_t *)value + field->offset;
        if (field->kind == FIELD_RECORD)
            schema_clear(field->inner, member);
        if (field->kind != FIELD_LIST)
            continue;

        struct any_list list = list_at(member);
        for (size_t j = 0; j < list.count; j++)
            schema_clear(field->inner, list.items + j * field->inner->size);
        free(list.items);
        memset(member, 0, sizeof list);
    }
}
