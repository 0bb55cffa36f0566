/* `volumeMounts`, in a create's body and in a sandbox's description. */
#pragma once

#include "api/json.h"
#include "model/sandbox.h"

/* Reads that member of `body`, if it is there, into request->mounts. */
int e2b_parse_volume_mounts(const json_t *body, struct sandbox_request *request,
                            struct error *error);

/* An array, which may be empty. */
json_t *e2b_render_volume_mounts(const struct sandbox_request *request);
