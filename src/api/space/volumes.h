/* What other files of this folder need of volumes. */
#pragma once

#include "api/json.h"
#include "model/volume.h"

/* Reads the member "volume_mounts", if it is there. */
int space_parse_volume_mounts(const json_t *body, struct volume_mounts *mounts,
                              struct error *error);

/* NULL if there are none, which "o*" leaves out. */
json_t *space_render_volume_mounts(const struct volume_mounts *mounts);

json_t *space_render_volume_operation(const struct volume_operation *operation);
