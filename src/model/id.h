/* Ids: a prefix and a hyphenated UUIDv7. Each kind is a type of its own, and a parsed one is safe
 * in a path, a log or a header. */
#pragma once

#include "base/error.h"

#define ID_TEXT_SIZE 48
#define UUID_TEXT_LENGTH 36

/* Ids made by one process sort in the order in which they were made. */
void id_generate(const char *prefix, char ret_text[ID_TEXT_SIZE]);
int id_parse(const char *prefix, const char *field, const char *text, char ret_text[ID_TEXT_SIZE],
             struct error *error);

/* The hex digits of an id's UUID alone. */
struct id_digits {
    char text[33];
};
struct id_digits id_digits(const char *id);

/* The reverse. False unless they are 32 lowercase ones. */
bool id_from_digits(const char *prefix, const char *digits, char ret_text[ID_TEXT_SIZE]);

/* Defines the struct, NAME_generate(), and NAME_parse(), which fails with ERROR_INVALID. */
#define DEFINE_ID(name, prefix)                                                                  \
    struct name {                                                                                \
        char text[ID_TEXT_SIZE];                                                                 \
    };                                                                                           \
    static inline struct name name##_generate(void) {                                            \
        struct name id = {{0}};                                                                  \
        id_generate(prefix, id.text);                                                            \
        return id;                                                                               \
    }                                                                                            \
    static inline int name##_parse(const char *text, struct name *ret_id, struct error *error) { \
        return id_parse(prefix, #name, text, ret_id->text, error);                               \
    }

DEFINE_ID(sandbox_id, "sbx_")
DEFINE_ID(operation_id, "op_")
DEFINE_ID(request_id, "req_")
DEFINE_ID(base_id, "base_")
DEFINE_ID(snapshot_id, "snap_")
DEFINE_ID(credential_id, "")
DEFINE_ID(build_id, "build_")
