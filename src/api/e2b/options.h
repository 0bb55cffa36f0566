/* What E2B's API must show again or apply later, which is kept as a sandbox's annotations. */
#pragma once

#include <jansson.h>

#include "model/sandbox.h"

#define E2B_OPTIONS_SIZE_MAX (64 * KIB)

/* An object, which the caller releases. It is empty for a sandbox that SPACE's API made.
 *
 *     templateID             as the create gave it
 *     network                as it was given, without secrets
 *     allow_internet_access  if it was given */
json_t *e2b_options_of(const struct sandbox *sandbox);

/* For the `annotations` of a request or of a change. ERROR_TOO_LARGE past the limit. */
int e2b_options_encode(const json_t *options, char **ret_annotations, struct error *error);
