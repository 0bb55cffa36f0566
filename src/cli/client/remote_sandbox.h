/* A sandbox that a client makes for its own use, and must not leave behind. */
#pragma once

#include "cli/client/remote.h"

/* Zeroed, there is none. */
struct remote_sandbox {
    struct sandbox_id id;        /* empty until the server has said */
    const char *profile_changes; /* set by the caller; may be NULL */

    /* A create whose answer was lost is sent again, to learn what to delete. */
    json_t *unanswered_request;
    struct request_id key;
};

/* Returns once the sandbox runs. After a failure too, there may be one to delete. */
int remote_sandbox_create(struct remote *remote, json_t *request, struct remote_sandbox *sandbox,
                          struct error *error);

/* It cannot be cancelled, and succeeds if there is nothing to delete. */
int remote_sandbox_delete(struct remote *remote, struct remote_sandbox *sandbox,
                          struct error *error);
