/* A sandbox in the three forms that E2B's API gives it. */
#pragma once

#include "api/call.h"

/* What a client needs in order to reach it: the answer to a create, a connect or a fork. */
json_t *e2b_render_connection(const struct api_call *call, const struct sandbox *sandbox);

json_t *e2b_render_listed(const struct sandbox *sandbox);
json_t *e2b_render_detail(const struct api_call *call, const struct sandbox *sandbox);
