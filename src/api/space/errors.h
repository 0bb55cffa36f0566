/* How an error looks to a client of SPACE. */
#pragma once

#include "api/call.h"

/* Management errors are flat; the data plane's are nested under "error", and have other codes. */
enum plane {
    PLANE_MANAGEMENT,
    PLANE_DATA,
};

struct error_form {
    int status;
    const char *code;
    int retry_after; /* seconds; 0 if the same request would fail again */
};

struct error_form space_error_form(enum plane plane, const struct error *failure);

/* The members "code", "message", "retryable" and, if it has any, "details". */
json_t *space_render_error(struct error_form form, const struct error *failure);

/* Answers the call, and logs the failure if it is the server's. */
void space_reply_error(struct api_call *call, enum plane plane, const struct error *failure);
