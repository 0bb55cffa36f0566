/* Outgoing HTTP requests, one at a time, over libcurl. Redirects are not followed, and a request to
 * loopback never goes through a proxy. Connections are kept for the next request. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text_list.h"

#define CLIENT_REPLY_SIZE_MAX MIB

struct client;

/* One thread at a time may use it. */
int client_new(struct client **ret_client, struct error *error);
void client_free(struct client *client);
DEFINE_AUTO_POINTER(struct client, client_free)

/* AWS's Signature Version 4. */
struct client_signature {
    const char *scope; /* "aws:amz:REGION:SERVICE" */
    const char *key_id;
    const char *key;
};

struct client_request {
    const char *method;
    const char *url;
    struct text_list headers;                 /* "Name: value" */
    const char *body;                         /* may be NULL */
    const struct client_signature *signature; /* may be NULL */

    struct deadline deadline;
    int64_t silence; /* if not 0, the longest wait for more of the reply */
    int cancel_fd;   /* -1 for none */

    /* If set, it gets the body of a 200 reply as that arrives, and its failure is the request's. */
    int (*consume)(void *context, const void *bytes, size_t length, struct error *error);
    void *context;
};

/* Zeroed, it is empty. */
struct client_reply {
    long status;
    int64_t retry_after; /* 0 if the reply does not say */
    struct buffer body;
};

void client_reply_clear(struct client_reply *reply);
DEFINE_AUTO_VALUE(struct client_reply, client_reply_clear)

/* A reply of any status is a success.
 *   ERROR_UNAVAILABLE   there was no connection to be had
 *   ERROR_DISCONNECTED  it was cut
 *   ERROR_TIMED_OUT     the deadline passed, or the silence was too long
 *   ERROR_INTERRUPTED   `cancel_fd` became readable
 *   ERROR_TOO_LARGE     the body is over CLIENT_REPLY_SIZE_MAX
 *   ERROR_PROTOCOL      anything else, such as a certificate that is not trusted */
int client_perform(struct client *client, const struct client_request *request,
                   struct client_reply *ret_reply, struct error *error);
