/* Outgoing HTTP requests, one at a time, over libcurl. A request to loopback never goes through a
 * proxy that the environment names. Connections are kept for the next request. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text_list.h"

#define CLIENT_REPLY_SIZE_MAX MIB
#define CLIENT_LENGTH_UNKNOWN ((int64_t)-1)

struct client;

/* What holds for every connection of a client. Zeroed, it gives the defaults. */
struct client_options {
    const char *authorities_file;    /* PEM certificates that are trusted besides the host's */
    const char *proxy;               /* "http://HOST:PORT": all is tunnelled through it */
    const char *proxy_authorization; /* the value of Proxy-Authorization */
    const char *connect_to;          /* "HOST:PORT:OTHER-HOST:OTHER-PORT", as curl's --connect-to */

    /* If set, it is asked about each address just before that is dialled, after redirects too.
     * If it refuses all that a name has, its failure is the request's. A proxy that the environment
     * names would hide the address, and is then not used. */
    int (*may_dial)(void *context, const struct sockaddr *address, struct error *error);
    void *context;
};

/* One thread at a time may use it. The options are copied. */
int client_new(struct client **ret_client, struct error *error);
int client_new_with(const struct client_options *options, struct client **ret_client,
                    struct error *error);
void client_free(struct client *client);
DEFINE_AUTO_POINTER(struct client, client_free)

/* AWS's Signature Version 4. */
struct client_signature {
    const char *scope; /* "aws:amz:REGION:SERVICE" */
    const char *key_id;
    const char *key;
};

/* A body that is made as it is sent. */
struct client_upload {
    int64_t length; /* or CLIENT_LENGTH_UNKNOWN */

    /* Fills in up to `size` bytes and returns how many: 0 at the end. Its failure is the request's,
     * and so is an end before `length`; the server then sees an upload that was cut short. */
    int (*produce)(void *context, void *ret_bytes, size_t size, struct error *error);
    void *context;
};

struct client_request {
    const char *method;
    const char *url;
    struct text_list headers;                 /* "Name: value" */
    const char *body;                         /* may be NULL */
    const struct client_upload *upload;       /* may be NULL; in place of `body` */
    const struct client_signature *signature; /* may be NULL */

    /* How many redirects a GET or HEAD may follow; the reply is the last one's. From the first that
     * leads to another scheme, host or port, Authorization, Cookie and the signature are left out.
     * One from HTTPS to HTTP is ERROR_PROTOCOL, and so is one too many, unless this is 0. */
    unsigned redirects;

    struct deadline deadline;
    int64_t silence; /* if not 0, the longest wait for a byte to move, either way */
    int cancel_fd;   /* -1 for none */

    /* If set, it gets the body of a 200 reply as that arrives, of any size, and its failure is the
     * request's. By then the reply has its status and headers. */
    int (*consume)(void *context, const void *bytes, size_t length, struct error *error);
    void *context;
};

/* Each adds an Authorization header. A control character in the token is ERROR_INVALID, and so is a
 * colon in the user's name. */
int client_add_bearer(struct text_list *headers, const char *token, struct error *error);
int client_add_basic(struct text_list *headers, const char *user, const char *password,
                     struct error *error);

/* Zeroed, it is empty. */
struct client_reply {
    long status;
    int64_t retry_after; /* 0 if the reply does not say */
    char *redirect_url;  /* a redirect's Location, made absolute; or NULL */
    struct text_list header_names;
    struct text_list header_values; /* as the server wrote them: not safe for a terminal */
    struct buffer body;
};

/* The first header with that name, in any case, or NULL. */
const char *client_reply_header(const struct client_reply *reply, const char *name);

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
