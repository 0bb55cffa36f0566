#pragma once

#include "api/call.h"

/* Answers a request that made an operation, after waiting for it if the client prefers that. */
int space_reply_accepted(struct api_call *call, const struct operation *operation,
                         struct error *error);
