/* What a sandbox starts from. */
#pragma once

#include "api/call.h"

/* Sets the request's template or its snapshot, from a `templateID`. ERROR_NOT_FOUND if it names
 * neither. A template also gives the size that the request leaves open. */
int e2b_parse_origin(const struct api_call *call, const char *given,
                     struct sandbox_request *request, struct error *error);
