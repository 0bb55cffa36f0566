/* A guest's paths, which may be in any encoding, as JSON. */
#pragma once

#include <jansson.h>

#include "wire/message.h"

/* Each byte that is not UTF-8 becomes U+FFFD. */
json_t *render_path(const char *path);

/* The exact bytes in base64; NULL if they are UTF-8, which "o*" leaves out. */
json_t *render_path_base64(const char *path);

/* NULL for FILE_TYPE_NONE. */
const char *file_type_name(enum file_type type);
