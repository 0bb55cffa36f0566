/* Reading nested JSON so that each error names its place, such as "policy.allow[2].port". */
#pragma once

#include <jansson.h>

#include "model/field.h"

struct place {
    json_t *value; /* borrowed; NULL if it is absent or null */
    char name[176];
};

/* Parses JSON that a person wrote, in which no key may come twice. Blank text gives NULL. */
int place_load(const char *text, const char *source, json_t **ret_value, struct error *error);

/* The members of a root whose name is "" go by their keys alone. */
struct place place_root(json_t *value, const char *name);
struct place place_member(const struct place *object, const char *key);
struct place place_item(const struct place *array, size_t index);

#define place_invalid(error, place, ...) field_invalid(error, (place)->name, __VA_ARGS__)

/* A value that is absent or of another type is ERROR_WRONG_SHAPE, here and below. `keys` ends with
 * NULL, and any other key is ERROR_INVALID; if it is NULL itself, all are accepted. */
int place_object(const struct place *place, const char *const *keys, struct error *error);
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Returns the size. An absent array is an empty one. */
int place_array(const struct place *place, size_t least, size_t most, struct error *error);

/* Copies a string that is not empty, fits, and has no control character. */
int place_text(const struct place *place, char *ret_text, size_t size, struct error *error);

/* The same, but allocated and of up to `max` bytes; NULL if the value is absent. */
int place_optional_text(const struct place *place, size_t max, char **ret_text,
                        struct error *error);

/* Lends a string that may hold anything but NUL. */
int place_string(const struct place *place, const char **ret_text, struct error *error);

/* Returns the index of the string among `words`, in which NULL matches nothing. */
int place_word(const struct place *place, const char *const *words, size_t count,
               struct error *error);

/* These leave the output alone if the value is absent. */
int place_boolean(const struct place *place, bool *ret_value, struct error *error);
int place_integer(const struct place *place, int64_t least, int64_t most, int64_t *ret_value,
                  struct error *error);
int place_port(const struct place *place, uint16_t *ret_port, struct error *error);
