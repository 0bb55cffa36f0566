/* One encoder and one checking decoder, driven by tables that describe plain structs.
 *
 * Fields follow each other without names. An integer is 8 bytes. Text, bytes and lists start with a
 * 4-byte count; text ends with a NUL, which lets the decoder point into the payload. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum field_kind {
    FIELD_INTEGER, /* uint64_t */
    FIELD_TEXT,    /* const char *: UTF-8 without NUL; NULL is sent as "" */
    FIELD_PATH,    /* the same, but in any encoding */
    FIELD_BYTES,   /* struct wire_bytes */
    FIELD_RECORD,  /* a nested struct */
    FIELD_LIST,    /* WIRE_LIST of structs; a list of text is one of struct text_item */
};

struct wire_bytes {
    const uint8_t *data;
    size_t length;
};

struct text_item {
    const char *text;
};

#define WIRE_LIST(type)    \
    struct {               \
        type const *items; \
        size_t count;      \
    }

struct field {
    const char *name;
    enum field_kind kind;
    size_t offset;
    uint64_t min; /* of the value, the length or the count */
    uint64_t max;
    const struct schema *inner;
};

struct schema {
    size_t size; /* of the struct */
    const struct field *fields;
    size_t field_count;
};

#define FIELD(type, member, kind, min, max) \
    {#member, FIELD_##kind, offsetof(type, member), min, max, NULL}
#define FIELD_OF(type, member, kind, min, max, inner) \
    {#member, FIELD_##kind, offsetof(type, member), min, max, &(inner)}

#define DEFINE_SCHEMA(name, type, ...)                         \
    static const struct field name##_fields[] = {__VA_ARGS__}; \
    static const struct schema name = {sizeof(type), name##_fields, ARRAY_SIZE(name##_fields)}

/* The same, for one that a header declares. */
#define DEFINE_SHARED_SCHEMA(name, type, ...)                  \
    static const struct field name##_fields[] = {__VA_ARGS__}; \
    const struct schema name = {sizeof(type), name##_fields, ARRAY_SIZE(name##_fields)}

void schema_encode(const struct schema *schema, const void *value, struct buffer *buffer);

#define LOAN_SIZE_MIN (32 * KIB)
#define LOANS_MAX 8

/* Large fields that were left where they are. Each belongs before the buffer's byte `position`. */
struct loans {
    struct loan {
        size_t position;
        struct wire_bytes bytes;
    } items[LOANS_MAX];
    size_t count;
    size_t size; /* of them all */
};

/* For a sender to whom a copy is dear. With NULL for `loans` it is schema_encode(). */
void schema_encode_lending(const struct schema *schema, const void *value, struct buffer *buffer,
                           struct loans *loans);

/* Fills the zeroed `ret_value`, which then points into `bytes` and needs schema_clear() whether or
 * not this succeeds. Anything out of bounds, missing or left over is ERROR_PROTOCOL. */
int schema_decode(const struct schema *schema, const uint8_t *bytes, size_t length, void *ret_value,
                  struct error *error);

/* Frees the lists of a decoded value. */
void schema_clear(const struct schema *schema, void *value);
