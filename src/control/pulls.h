/* Pulls on behalf of builds. */
#pragma once

#include "oci/pull.h"

struct control;

/* pull_image(), held to the operator's settings and kept from this host's own addresses. In a
 * tenant's scope it is held to that one's egress ceiling, and no registry is local: those hold the
 * operator's images. */
int control_pull_image(struct control *control, const struct pull *pull, struct image *ret_image,
                       struct error *error);
