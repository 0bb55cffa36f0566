/* The heads of a relayed request and of its response. */
#pragma once

#include "http/relay.h"
#include "http/response_parser.h"

int relay_write_request_head(const struct http_exchange *exchange,
                             const struct http_upstream *upstream, struct buffer *head,
                             struct error *error);

/* Makes the response's headers the exchange's, but for those that the server adds by itself. */
void relay_adopt_response_headers(struct http_exchange *exchange,
                                  const struct response_parser *response);

/* The first with that name, in any case; "" if there is none. */
const char *relay_response_header(const struct response_parser *response, const char *name);
