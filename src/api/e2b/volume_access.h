/* How E2B's clients name a volume, and the token that lets them at its content. */
#pragma once

#include "api/call.h"

/* From the route's first parameter. A malformed id is ERROR_NOT_FOUND, as an unknown one is. */
int e2b_volume_of(const struct api_call *call, struct volume_id *ret_id, struct error *error);

struct digest e2b_volume_token(struct control *control, const struct volume_id *id);

/* The same as the first, but ERROR_UNAUTHORIZED unless the call bears that volume's token. */
int e2b_authorized_volume_of(const struct api_call *call, struct volume_id *ret_id,
                             struct error *error);
