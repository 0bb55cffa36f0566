/* Times that clients give. */
#pragma once

#include "base/error.h"

/* RFC 3339, such as 2026-01-02T03:04:05.678Z or 2026-01-02 04:04:05+01:00, to the wall clock. */
int timestamp_parse(const char *text, const char *field, int64_t *ret_wall, struct error *error);
