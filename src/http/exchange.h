/* One request and its response, as a handler sees them. Only the handler's thread may use it.
 *
 * The handler runs once the head has arrived. It may read the body, and then answers once: with
 * http_respond(), or with a stream. A response to HEAD has its body dropped here. If the request's
 * body was not read to its end, the connection is closed after the response. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "http/request.h"

struct http_exchange;

/* Has no headers and a NULL method when the request was refused before its head was understood. */
const struct http_request *http_exchange_request(const struct http_exchange *exchange);

/* For a handler that waits on other things too: poll it for POLLRDHUP, which comes when the client
 * has gone or the server is stopping. Never read, write or close it. */
int http_exchange_socket(const struct http_exchange *exchange);

/* Appends the whole body, within the server's `body_time` and the buffer's limit. A client that
 * sent "Expect: 100-continue" is told to go on only now. */
int http_read_body(struct http_exchange *exchange, struct buffer *body, struct error *error);

/* The status with which to answer when http_read_body() has failed: 400, 408 or 413. */
int http_read_error_status(const struct error *error);

/* Adds a header to the response. A name or value that could break out of its line turns the
 * response into an empty 500. Date, Connection and the body's length and type are added for you. */
void http_add_header(struct http_exchange *exchange, const char *name, const char *value);

/* Sends a whole response in one write. `content_type` is NULL when there is no body. A client that
 * has gone is not the handler's concern, so nothing is returned. */
void http_respond(struct http_exchange *exchange, int status, const char *content_type,
                  const void *body, size_t length);

/* A response of unknown length. Each call is one write, and the head goes with the first. If the
 * handler returns without http_stream_end(), the client can tell that the body was cut short. */
void http_stream_begin(struct http_exchange *exchange, int status, const char *content_type);
int http_stream_write(struct http_exchange *exchange, const void *bytes, size_t length,
                      struct error *error);
void http_stream_end(struct http_exchange *exchange, const void *last_bytes, size_t length);
