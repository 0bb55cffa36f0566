/* Page cursors: "pc1_", a position in base64url, a dot, and an HMAC of the collection's name and
 * that position. A client can read one but cannot make one, or use it on another collection. */
#pragma once

#include "base/error.h"

#define CURSOR_LENGTH_MAX 4096

/* `position` is not empty. */
char *cursor_make(const char *key, const char *collection, const char *position);

/* Anything that cursor_make() did not make for this collection is ERROR_INVALID. */
int cursor_open(const char *key, const char *collection, const char *cursor, char **ret_position,
                struct error *error);
