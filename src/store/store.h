/* The records that must survive: sandboxes, operations, sessions, templates and keys.
 *
 * Any thread may call. A function outside a transaction is a durable transaction of its own. A
 * getter fails with ERROR_NOT_FOUND, in words fit for a client. */
#pragma once

#include "model/command.h"
#include "model/operation.h"
#include "model/sandbox.h"

struct store;

/* Opens or makes the database in `directory`, and migrates it to this version's schema. */
int store_open(const char *directory, struct store **ret_store, struct error *error);
void store_free(struct store *store);
DEFINE_AUTO_POINTER(struct store, store_free)

/* ---- Transactions ---- */

enum store_durability {
    STORE_DURABLE, /* on stable storage when the commit returns */
    STORE_LAZY,    /* survives a crash of the server, but perhaps not a power cut */
};

/* While one is open, other threads wait. Zeroed, it is not open. */
struct transaction {
    struct store *store;
};

int transaction_begin(struct store *store, enum store_durability durability,
                      struct transaction *ret_transaction, struct error *error);
int transaction_commit(struct transaction *transaction, struct error *error);

/* Rolls back unless it was committed. */
void transaction_end(struct transaction *transaction);
DEFINE_AUTO_VALUE(struct transaction, transaction_end)

/* ---- Sandboxes ---- */

int store_add_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error);

/* Writes all but the request, which never changes. */
int store_update_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error);

/* Its sessions go with it; its operations stay. */
int store_remove_sandbox(struct store *store, const struct sandbox_id *id, struct error *error);

/* Replaces what `ret_sandbox` held. */
int store_get_sandbox(struct store *store, const struct sandbox_id *id, struct sandbox *ret_sandbox,
                      struct error *error);
int store_list_sandboxes(struct store *store, const struct sandbox_id *after, size_t limit,
                         struct sandbox_page *ret_page, struct error *error);
int store_list_sandbox_ids(struct store *store, enum sandbox_state state, struct text_list *ids,
                           struct error *error);
int store_count_sandboxes(struct store *store, struct error *error);

/* ---- Operations ---- */

int store_add_operation(struct store *store, const struct operation *operation,
                        struct error *error);

/* A queued one is not taken before `not_before`. */
int store_update_operation(struct store *store, const struct operation *operation,
                           int64_t not_before, struct error *error);
int store_remove_operation(struct store *store, const struct operation_id *id, struct error *error);
int store_get_operation(struct store *store, const struct operation_id *id,
                        struct operation *ret_operation, struct error *error);

/* Of the queued operations that are first in their sandbox's line, finds the one that is due first.
 * With `only_endings`, it looks only at deletes, kills and inspections. Returns 0 if there is none.
 */
int store_next_operation(struct store *store, bool only_endings, struct operation *ret_operation,
                         int64_t *ret_due, struct error *error);

/* How many of a sandbox's are queued; of one kind, unless that is OPERATION_KIND_COUNT. */
int store_count_queued_operations(struct store *store, const struct sandbox_id *id,
                                  enum operation_kind kind, struct error *error);

/* For a new server: queues again those that the last one was running. */
int store_requeue_operations(struct store *store, struct error *error);

/* ---- Sessions ---- */

int store_add_session(struct store *store, const struct session *session,
                      const struct command *command, struct error *error);
int store_get_session(struct store *store, const struct session_id *id, struct session *ret_session,
                      struct error *error);
int store_update_session_token(struct store *store, const struct session *session,
                               struct error *error);

/* Returns 0 if the session has started: its command is not kept after that. */
int store_get_command(struct store *store, const struct session_id *id, struct command *ret_command,
                      struct error *error);
int store_mark_session_started(struct store *store, const struct session_id *id,
                               struct error *error);

/* For a sandbox that has lost its processes: none of its commands may start any more. */
int store_abandon_sessions(struct store *store, const struct sandbox_id *id, struct error *error);

/* How many of a sandbox's have not started. Drops first those whose token expired before `since`.
 */
int store_count_pending_sessions(struct store *store, const struct sandbox_id *id, int64_t since,
                                 struct error *error);

/* ---- Templates ---- */

int store_publish_template(struct store *store, const char *name, const char *tag,
                           const struct template_release *release, struct error *error);

/* ERROR_PRECONDITION, with a `reason`, if the reference names no release or more than one. */
int store_resolve_template(struct store *store, const struct template_reference *reference,
                           struct template_release *ret_release, struct error *error);

/* ---- Keys and secrets ---- */

int store_add_api_key(struct store *store, const struct digest *hash, struct error *error);
int store_remove_api_keys(struct store *store, struct error *error);

/* Returns whether there is such a key, comparing in constant time. */
int store_has_api_key(struct store *store, const struct digest *hash, struct error *error);

/* Gives the secret of that name, having stored *secret as it if there was none. */
int store_settle_secret(struct store *store, const char *name, struct digest *secret,
                        struct error *error);

/* What an idempotency key was first used for, and the id that the answer gave. */
struct receipt {
    struct digest request;
    char answer[ID_TEXT_SIZE];
};

/* Returns 0 if the key is new or has expired. */
int store_get_receipt(struct store *store, const struct digest *key, struct receipt *ret_receipt,
                      struct error *error);
int store_add_receipt(struct store *store, const struct digest *key, const struct receipt *receipt,
                      int64_t expires_at, struct error *error);

/* Drops expired receipts and sessions, and the operations that ended before `ended_before`. */
int store_expire(struct store *store, int64_t ended_before, struct error *error);
