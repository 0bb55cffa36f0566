/* E2B's routes, and their handlers by file. */
#pragma once

#include "api/router.h"

extern const struct route e2b_control_routes[];

/* Their handlers find the sandbox in the call. */
extern const struct route e2b_envd_routes[];

/* Finds the route, reads the body unless the route streams it, and calls the handler. */
int e2b_dispatch(struct api_call *call, const struct route *routes, struct error *error);

/* ---- Sandboxes ---- */

/* ---- Networks and secrets ---- */

/* ---- Templates ---- */

/* ---- Volumes ---- */

/* ---- Processes ---- */

/* ---- Files ---- */
