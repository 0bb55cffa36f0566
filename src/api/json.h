/* JSON at the edge: parsing a body, reading its fields, and writing a reply.
 *
 * Bad syntax is ERROR_INVALID. A field that is missing or of the wrong type is ERROR_WRONG_SHAPE.
 * `field` is a path such as "resources.vcpu", which errors carry as their detail. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

/* These bound the stack and the memory that parsing one body takes. */
#define BODY_DEPTH_MAX 64
#define BODY_VALUES_MAX 65536

DEFINE_AUTO_POINTER(json_t, json_decref)

/* The text must be an object, with no key twice. */
int body_parse(const struct buffer *body, json_t **ret_object, struct error *error);

/* The member that the last part of `field` names; NULL if it is absent or null. */
json_t *body_member(const json_t *object, const char *field);

/* Each returns 1 if the member is there, or 0 and leaves the output alone. `ret_text` is a copy. */
int body_get_text(const json_t *object, const char *field, char **ret_text, struct error *error);
int body_get_integer(const json_t *object, const char *field, int64_t *ret_value,
                     struct error *error);
int body_get_boolean(const json_t *object, const char *field, bool *ret_value, struct error *error);
int body_get_object(const json_t *object, const char *field, json_t **ret_object,
                    struct error *error);

/* Checks that a value is a string without NUL. */
int body_check_text(const json_t *value, const char *field, struct error *error);

/* Appends `value` on one line, and releases it. NULL, which is how jansson reports that it could
 * not build a value, fails the buffer. */
void buffer_append_json(struct buffer *buffer, json_t *value);
