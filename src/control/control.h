/* What the APIs may ask of Berth. Every function may be called from any thread.
 *
 * A change to a sandbox is stored durably as an operation before its call returns, and carried out
 * later. Requests are checked here, so a caller only has to parse them. */
#pragma once

#include "base/clock.h"
#include "gateway/protocol.h"
#include "model/build_settings.h"
#include "model/command.h"
#include "model/egress_profile.h"
#include "model/operation.h"
#include "model/sandbox.h"
#include "model/snapshot.h"
#include "model/token.h"
#include "oci/access.h"
#include "wire/call.h"

struct cluster_settings;
struct control;
struct key;
struct node;
struct store;

/* ---- The server's life ---- */

struct control_settings {
    unsigned max_sandboxes;
    unsigned max_snapshots;
    unsigned displace_after;     /* seconds unused, after which a sandbox may have to make room */
    unsigned credential_refresh; /* seconds */
    struct build_settings builds;
    const struct key *key;                  /* the installation's; needed only by control_new() */
    const struct cluster_settings *cluster; /* the same; NULL for a single host */

    /* These are borrowed. */
    struct registry_access registries;
    struct egress_profiles egress_profiles;
    const char *seed_network_policy; /* from network_policy_normalize(); may be NULL */
};

/* The store and the node, which a replica does not have, must outlive it. Operations are accepted
 * at once, but wait for control_start(). */
int control_new(struct store *store, struct node *node, const struct control_settings *settings,
                struct control **ret_control, struct error *error);

/* Call once the node is prepared. Also takes up what an earlier server left unfinished. */
int control_start(struct control *control, struct error *error);

/* Ends every wait for a sandbox or an operation to change, and lets running operations finish. */
void control_drain(struct control *control);

void control_free(struct control *control);
DEFINE_AUTO_POINTER(struct control, control_free)

enum control_phase {
    CONTROL_STARTING,
    CONTROL_READY,
    CONTROL_DRAINING
};
enum control_phase control_phase(struct control *control);

/* ---- Access ---- */

/* Makes it the one management token, in place of any other. */
int control_set_admin_token(struct control *control, const struct token *token,
                            struct error *error);

/* ERROR_UNAUTHORIZED unless it is a valid management token. */
int control_authenticate(struct control *control, const char *token, struct error *error);

/* The installation's secret for signing page cursors. */
const char *control_cursor_key(const struct control *control);

/* A secret that is always the same for one purpose and subject, in this installation. */
struct digest control_derive_token(const struct control *control, const char *purpose,
                                   const char *subject);

/* Makes a mutation safe to repeat: the same key in the same scope gives the first answer again, or
 * ERROR_KEY_REUSED if the request differs. Those that give an operation take NULL for no key. */
struct idempotency {
    const char *scope; /* the method and the route's template */
    const char *key;
};

/* ---- Sandboxes and operations ---- */

int control_create_sandbox(struct control *control, const struct sandbox_request *request,
                           const struct idempotency *idempotency, struct operation *ret_operation,
                           struct error *error);

/* For the kinds that take no argument: delete, pause, checkpoint, disable_snapshots and so on. */
int control_act(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
                const struct idempotency *idempotency, struct operation *ret_operation,
                struct error *error);

/* For OPERATION_UPDATE, OPERATION_ENABLE_SNAPSHOTS, and an OPERATION_STOP that drops memory. */
int control_update_sandbox(struct control *control, const struct sandbox_id *id,
                           enum operation_kind kind, const struct sandbox_change *change,
                           const struct idempotency *idempotency, struct operation *ret_operation,
                           struct error *error);

/* Takes effect at once and counts as access, but does not wake. ERROR_PRECONDITION unless the
 * policy is a simple one. A replay changes nothing. */
int control_set_timeout(struct control *control, const struct sandbox_id *id, int64_t timeout,
                        const struct idempotency *idempotency, struct sandbox *ret_sandbox,
                        struct error *error);

int control_get_sandbox(struct control *control, const struct sandbox_id *id,
                        struct sandbox *ret_sandbox, struct error *error);

/* As network_policy_normalize() gives it, allocated. ERROR_NOT_FOUND if the sandbox has none. */
int control_get_network_policy(struct control *control, const struct sandbox_id *id,
                               char **ret_policy, struct error *error);

/* Newest first, from just after `after`, which may be NULL and need not exist any more. */
int control_list_sandboxes(struct control *control, const struct sandbox_id *after, size_t limit,
                           struct sandbox_page *ret_page, struct error *error);

/* Waits up to `wait` milliseconds for the operation to end; it is no error if it has not. */
int control_get_operation(struct control *control, const struct operation_id *id, int64_t wait,
                          struct operation *ret_operation, struct error *error);

/* The same, for one that the caller has just been given. */
int control_await_operation(struct control *control, struct operation *operation, int64_t wait,
                            struct error *error);

/* Whose events are wanted: an operation's, or if that is empty, all of a sandbox's. */
struct event_source {
    struct operation_id operation;
    struct sandbox_id sandbox;
};

/* Oldest first, from just after the `sequence` (of an operation) or `position` (of a sandbox)
 * given. If there are none and more may come, waits until the deadline and then gives an empty
 * page; ERROR_DISCONNECTED if the peer of `client_socket`, which may be -1, hangs up or the server
 * drains meanwhile. A sandbox's events can be read for as long as its operations can. */
int control_list_events(struct control *control, const struct event_source *source, int64_t after,
                        size_t limit, int client_socket, struct deadline deadline,
                        struct event_page *ret_page, struct error *error);

/* ---- Snapshots ---- */

/* `label` may be NULL. The snapshot's id is in the operation from the start. */
int control_snapshot(struct control *control, const struct sandbox_id *id, const char *label,
                     const struct idempotency *idempotency, struct operation *ret_operation,
                     struct error *error);

/* `name` is the id of one of the sandbox's snapshots or of the one that it started from, or a
 * label, of which the newest counts. */
int control_rollback(struct control *control, const struct sandbox_id *id, const char *name,
                     const struct idempotency *idempotency, struct operation *ret_operation,
                     struct error *error);

/* The children exist once the operation has succeeded; operation_child() names them. */
int control_fork(struct control *control, const struct sandbox_id *id, int64_t count,
                 const struct idempotency *idempotency, struct operation *ret_operation,
                 struct error *error);

int control_get_snapshot(struct control *control, const struct snapshot_id *id,
                         struct snapshot *ret_snapshot, struct error *error);

/* Newest first. `sandbox`, which must then exist, and `after` may be NULL. */
int control_list_snapshots(struct control *control, const struct sandbox_id *sandbox,
                           const struct snapshot_id *after, size_t limit,
                           struct snapshot_page *ret_page, struct error *error);

/* Takes effect at once, and gives the snapshot as it was. Operations that were accepted earlier
 * still find it. */
int control_delete_snapshot(struct control *control, const struct snapshot_id *id,
                            struct snapshot *ret_snapshot, struct error *error);

/* ---- Looking into a guest ---- */

/* As the guest reports them. The sandbox must be running; this neither wakes it nor counts as use.
 */
struct sandbox_stats {
    uint32_t vcpu;
    uint64_t memory_max;
    uint64_t memory_current;
    uint64_t pids_max;
    uint64_t pids_current;
    uint64_t cpu_usage_usec; /* of its commands and what they started */
    uint64_t network_tx_bytes;
    uint64_t network_rx_bytes;

    /* These come from its gateway, and start afresh with each VM. */
    bool gateway_answers;
    struct gateway_counters gateway;
};

int control_get_stats(struct control *control, const struct sandbox_id *id,
                      struct sandbox_stats *ret_stats, struct error *error);

/* ---- Processes ----
 *
 * These need a sandbox that is running or about to be. Where there is a `call`, it starts as
 * CALL_ON(-1), and the answer is in call->reply: `process` for one, `processes` for a list. */

int control_get_process(struct control *control, const struct sandbox_id *id,
                        const char *process_id, struct call *call, struct error *error);

/* `after` is a process id, or "". */
int control_list_processes(struct control *control, const struct sandbox_id *id, const char *after,
                           size_t limit, struct call *call, struct error *error);

int control_signal_process(struct control *control, const struct sandbox_id *id,
                           const char *process_id, int64_t signal, struct error *error);
int control_kill_process(struct control *control, const struct sandbox_id *id,
                         const char *process_id, struct error *error);
