/* Requests under the data plane's /v1: who may make them, and which handler serves them. */
#pragma once

#include "api/call.h"

/* `path` is what follows /v1. The route's handler finds `call->session` authenticated. */
int space_serve_session(struct api_call *call, const char *path, struct error *error);
