/* Volumes, whose listing has pages of its own kind. */
#pragma once

#include "cli/client/names.h"
#include "model/volume.h"

#define VOLUMES_ROUTE "/v1/volumes"

extern const struct naming volume_naming;

int remote_volume_list(struct remote *remote, json_t **ret_volumes, struct error *error);

int remote_volume_find(struct remote *remote, const char *text, struct volume_id *ret_id,
                       struct error *error);
