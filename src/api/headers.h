/* The request headers that mean something to an API. Errors name the header as their field. */
#pragma once

#include "base/error.h"
#include "http/request.h"

#define REQUEST_ID_LENGTH_MAX 128
#define IDEMPOTENCY_KEY_LENGTH_MAX 1024
#define PREFERRED_WAIT_SECONDS_MAX 60

/* ERROR_UNAUTHORIZED unless there is exactly one Authorization, of the Bearer scheme. */
int header_bearer_token(const struct http_request *request, const char **ret_token,
                        struct error *error);

/* The caller's own id if it is safe in a header and a log, and otherwise a new one. */
void header_request_id(const struct http_request *request, char ret_id[REQUEST_ID_LENGTH_MAX + 1]);

/* Until it is called with NULL, that gives this thread `id`, which is borrowed, if it is safe. */
void header_fix_request_id(const char *id);

int header_idempotency_key(const struct http_request *request, const char **ret_key,
                           struct error *error);

/* Whether there is a "Prefer: wait=N". One that is malformed is ignored, as RFC 7240 asks. */
bool header_preferred_wait(const struct http_request *request, unsigned *ret_seconds);

/* The changes to the default egress profiles, allocated; NULL if there are none. */
int header_egress_profiles(const struct http_request *request, char **ret_changes,
                           struct error *error);

/* 0 if there is none. */
int header_last_event_id(const struct http_request *request, uint64_t *ret_id, struct error *error);

/* Whether Content-Type is application/json or application/SOMETHING+json. */
bool header_says_json(const struct http_request *request);

/* Whether Accept names text/event-stream itself: a wildcard does not count. */
bool header_accepts_event_stream(const struct http_request *request);
