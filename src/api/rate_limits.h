/* Organisations' rate limits: a token bucket for each, in this process's memory. */
#pragma once

#include "model/account.h"

/* Counts a request, or fails with ERROR_BUSY and the `reason` RATE_LIMIT_REASON. `now` is on the
 * monotonic clock. */
#define RATE_LIMIT_REASON "rate_limit"
int api_limits_count(const struct organisation_id *organisation, struct rate_limit limit,
                     int64_t now, struct error *error);

/* For a process whose requests were counted by the one that relays them. Call it before the API
 * starts. */
void api_limits_disable(void);
