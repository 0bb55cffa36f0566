/* Asking a server for a change to a sandbox, and waiting for it. */
#pragma once

#include "cli/client/remote.h"

/* How long the server is asked to hold each reply. */
#define OPERATION_WAIT_SECONDS 20

/* When the server lets an operation expire. */
#define OPERATION_PATIENCE (30 * MINUTE)

/* A change. `route` follows the sandbox's path: ":pause", "/snapshots" or "". */
struct remote_change {
    const char *method;
    const char *route;
    const json_t *body; /* may be NULL */
};

/* Returns once the server has accepted it. Several sandboxes can so be changed side by side. */
int remote_operation_begin(struct remote *remote, const struct sandbox_id *sandbox,
                           const struct remote_change *change, json_t **ret_accepted,
                           struct error *error);

/* Fails as the operation does. `ret_result`, which may be NULL, gets its `result`. */
int remote_operation_await(struct remote *remote, const json_t *accepted, struct deadline deadline,
                           json_t **ret_result, struct error *error);

/* Both of the above. */
int remote_operation_perform(struct remote *remote, const struct sandbox_id *sandbox,
                             const struct remote_change *change, json_t **ret_result,
                             struct error *error);

/* `operation` may be NULL. */
bool remote_operation_has_ended(const json_t *operation);

/* Of one that has ended: fails as it did. */
int remote_operation_check(const json_t *operation, struct error *error);
