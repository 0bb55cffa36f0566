/* The tcp session behind a forwarded port. Several threads may connect through it at once, and
 * nothing else may use the remote meanwhile. */
#pragma once

#include <pthread.h>

#include "cli/client/remote.h"
#include "http/websocket.h"

/* Zeroed, there is none. */
struct forward_session {
    struct remote *remote;
    char *path; /* on the management API */
    char *url;  /* on the data plane */

    pthread_mutex_t lock; /* guards the token and the remote */
    char *token;
};

int forward_session_create(struct remote *remote, const struct sandbox_id *id, uint16_t port,
                           struct forward_session *session, struct error *error);

/* Gives it a new token and another day. */
int forward_session_renew(struct forward_session *session, struct error *error);

/* Renews the token if that has expired. Gives up when `stop_fd` becomes readable. Sets `*ret_ended`
 * if no later call can succeed: the session was revoked, or its sandbox has gone. */
int forward_session_connect(struct forward_session *session, int stop_fd,
                            struct websocket **ret_websocket, bool *ret_ended, struct error *error);

/* Revokes it, if the server is there to be told. */
void forward_session_clear(struct forward_session *session);
DEFINE_AUTO_VALUE(struct forward_session, forward_session_clear)
