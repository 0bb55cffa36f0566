/* What the proxy lets through, in each direction.
 *
 * The guest never gets an attach token or a valid management token: a header that holds one is left
 * out, and a URL that does is refused.
 *
 * On a shared origin, a page must not reach what another sandbox's page has stored. It is given an
 * origin of nobody's by "Content-Security-Policy: sandbox", which also denies it service workers.
 * Headers that speak for the whole origin are dropped, and so are a browser's cookies. */
#pragma once

#include "api/proxy.h"
#include "wire/response.h"

/* The longest head of a client's, and what is added to it. */
#define PROXY_HEAD_SIZE_MAX (2 * HTTP_HEAD_SIZE_MAX + 4 * KIB)

/* Whether the request may become a tunnel. */
bool proxy_is_upgrade(const struct http_exchange *exchange);

/* Appends the head of the guest's request. */
int proxy_write_request(struct control *control, const struct http_exchange *exchange,
                        const struct proxy_plan *plan, struct buffer *head, struct error *error);

/* Adds the headers of the client's response. */
void proxy_add_response_headers(struct http_exchange *exchange, const struct proxy_plan *plan,
                                const struct wire_response_head *head);
