/* Berth's own small JSON files and lists, over jansson. Not for the agent. */
#pragma once

#include <jansson.h>

#include "base/file.h"

/* ERROR_NOT_FOUND if there is no such file; ERROR_INVALID if it is not JSON. */
int json_file_read(int directory, const char *path, json_t **ret_value, struct error *error);

/* `value` may be the NULL of a failed json_pack(), which is then the error. */
int json_file_write(int directory, const char *name, const json_t *value,
                    enum file_durability durability, struct error *error);

json_t *json_from_text_list(const struct text_list *list);

/* Appends an array's strings; false if it is anything else. */
bool json_to_text_list(const json_t *array, struct text_list *list);

/* Copies the string member `key`; false if there is none, or it does not fit. */
bool json_copy_text(const json_t *object, const char *key, char *ret_text, size_t size);
