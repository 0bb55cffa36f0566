/* How E2B's clients name a sandbox and a port, and the tokens that let them in. */
#pragma once

#include "api/call.h"
#include "api/e2b/e2b.h"
#include "api/e2b_tokens.h"

#define E2B_KEY_PREFIX "e2b_"

#define E2B_ID_HEADER "E2b-Sandbox-Id"
#define E2B_PORT_HEADER "E2b-Sandbox-Port"
#define E2B_TRAFFIC_HEADER "E2B-Traffic-Access-Token"

/* The hex digits of an id's UUID, since E2B's must fit between a host name's hyphens. */
struct e2b_id {
    char text[33];
};

struct e2b_id e2b_id_of(const struct sandbox_id *id);

/* Also takes Berth's own form. Anything else is ERROR_NOT_FOUND, as an unknown id would be. */
int e2b_id_parse(const char *text, struct sandbox_id *ret_id, struct error *error);

/* Whether the request names a sandbox: by the routing headers or as PORT-ID.DOMAIN, or for the
 * second function, in the latter way. */
bool e2b_has_address(const struct e2b *e2b, const struct http_request *request);
bool e2b_has_own_origin(const struct e2b *e2b, const struct http_request *request);
int e2b_address_parse(const struct api_call *call, struct sandbox_id *ret_id, uint16_t *ret_port,
                      struct error *error);

/* ERROR_UNAUTHORIZED unless that kind's header has the token of the call's sandbox. */
int e2b_check_token(const struct api_call *call, enum e2b_token_kind kind, struct error *error);
