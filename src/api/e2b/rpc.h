/* The Connect protocol, in JSON, as envd's services use it.
 *
 * A unary call is a plain body each way: api_call_parse_body() and api_reply() serve it. A stream
 * is made of envelopes both ways, and its status is 200 even if it fails. */
#pragma once

#include "api/call.h"

#define RPC_STREAM_TYPE "application/connect+json"

bool rpc_is_call(const struct http_request *request);
bool rpc_is_streaming(const struct http_request *request);

/* Takes the envelope at the front of `bytes`. Returns 0, and takes nothing, if it is not whole. */
int rpc_take_message(struct buffer *bytes, json_t **ret_message, struct error *error);

/* ERROR_INVALID if the timeout or the keepalive interval is there and is no number. */
int rpc_check_headers(const struct http_request *request, struct error *error);

/* For a request that is one envelope, and has been read. Also checks the headers. */
int rpc_parse_request(struct api_call *call, json_t **ret_message, struct error *error);

/* The name in "Authorization: Basic", allocated; NULL for the template's user. */
int rpc_parse_user(const struct http_request *request, char **ret_user, struct error *error);

/* When the client gives up, which may be never. The first is in milliseconds, and then 0. */
int64_t rpc_timeout(const struct http_request *request);
struct deadline rpc_deadline(const struct http_request *request);

/* How long the stream may be silent before it is due a keepalive. */
int64_t rpc_keepalive_interval(const struct http_request *request);

/* Both begin the response if need be. The first takes over `message`. `failure` may be NULL; if it
 * is that the sandbox is gone or paused, the client is told so in the words that it knows. */
int rpc_send(struct api_call *call, json_t *message, struct error *error);
void rpc_end_stream(struct api_call *call, const struct error *failure);

/* ---- The same for several messages in one write ---- */

#define RPC_BATCH BUFFER_WITH_LIMIT(API_REPLY_SIZE_MAX)

/* Takes over `message`. */
void rpc_batch_add(struct buffer *batch, json_t *message);

/* For a caller that appends a message's JSON itself, between the two. */
size_t rpc_batch_open(struct buffer *batch);
void rpc_batch_close(struct buffer *batch, size_t opened_at);

/* Both empty the batch. */
int rpc_send_batch(struct api_call *call, struct buffer *batch, struct error *error);
void rpc_end_batch(struct api_call *call, struct buffer *batch, const struct error *failure);
