/* A guest's paths, which may be in any encoding, as JSON. */
#pragma once

#include <jansson.h>

/* Each byte that is not UTF-8 becomes U+FFFD. */
json_t *render_path(const char *path);

/* The exact bytes in base64; NULL if they are UTF-8, which "o*" leaves out. */
json_t *render_path_base64(const char *path);
