/* Errors in E2B's two shapes: Connect's for calls of envd's services, and a plain one elsewhere. */
#pragma once

#include "api/call.h"

/* For whatever E2B has and Berth lacks. `feature` is a noun, and may go on to say what to do. */
#define e2b_refuse(error, feature) \
    error_set(error, ERROR_UNSUPPORTED, "Berth does not support %s", feature)

/* The SDKs look for these words. */
#define E2B_AWAY_MESSAGE "The sandbox was not found"

/* Whether the call is to a sandbox that is gone or does not run. E2B then answers 502. */
bool e2b_sandbox_is_away(const struct api_call *call, const struct error *failure);

/* {"code": NAME, "message": TEXT} */
json_t *e2b_render_rpc_error(const struct error *failure);

void e2b_reply_error(struct api_call *call, const struct error *failure);
