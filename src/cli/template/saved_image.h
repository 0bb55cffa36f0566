/* An image on this machine: an OCI layout, or what `docker save` wrote, in its old or new form. */
#pragma once

#include "cli/template/uploads.h"

/* Adds its layers and configuration to the uploads, and gives a recipe's origin that names them.
 * `wanted` is one of its images' names, and may be NULL if it has only one. */
int saved_image_read(const char *path, const char *wanted, struct uploads *uploads,
                     json_t **ret_origin, struct error *error);
