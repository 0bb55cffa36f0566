/* Keeping sandboxes' audit trails, which model/audit_chain.h explains. Any thread may call. */
#pragma once

#include "base/clock.h"
#include "model/audit_chain.h"
#include "model/command.h"
#include "model/operation.h"
#include "model/sandbox.h"
#include "secret/key.h"

#define AUDIT_CHAIN_BYTES_MAX (4 * MIB)

/* The trails of deleted sandboxes: how long each is kept, and how much of them in all. */
#define AUDIT_RETENTION (7 * DAY)
#define AUDIT_RETAINED_BYTES_MAX (1024 * MIB)

struct audit;
struct store;

/* The store must outlive it. */
struct audit *audit_new(struct store *store, const struct key *installation_key);
void audit_free(struct audit *audit);
DEFINE_AUTO_POINTER(struct audit, audit_free)

/* ---- Inside the transaction that does the thing ---- */

/* Opens the trail and writes its first record, as the sandbox's own record is added. */
int audit_begin(struct audit *audit, const struct sandbox *sandbox, struct error *error);

/* Both take over `event`: an object with an "action" and an "outcome", and without fractions. The
 * first is for a trail's first record: one that was never opened is marked as not authentic. */
int audit_open_trail(struct audit *audit, const struct sandbox_id *id, enum audit_kind kind,
                     json_t *event, struct error *error);
int audit_append(struct audit *audit, const struct sandbox_id *id, enum audit_kind kind,
                 json_t *event, struct error *error);

/* One that has ended, and the sandbox as it left it. */
int audit_operation(struct audit *audit, const struct operation *operation,
                    const struct sandbox *sandbox, struct error *error);

/* Of its environment, only the names are recorded. */
int audit_command(struct audit *audit, const struct session *session, const struct command *command,
                  struct error *error);

/* For a revocation, and for the making of a session that has no command. */
int audit_session(struct audit *audit, const struct session *session, const char *action,
                  struct error *error);

/* ---- Outside any transaction ---- */

/* Adds what a gateway reports, in one lazy transaction. Equal records become one, with a "count".
 * Whoever drains a gateway without being asked to waits for *ret_rest before reading it again: all
 * guests together then get a tenth of the store's time. `ret_rest` may be NULL. */
int audit_add_records(struct audit *audit, const struct sandbox_id *id,
                      const struct audit_record *records, size_t count, struct deadline *ret_rest,
                      struct error *error);

/* Oldest first, from just after the position `after`. */
int audit_list(struct audit *audit, const struct sandbox_id *id, int64_t after, size_t limit,
               struct audit_page *ret_page, struct error *error);

/* Drops what is past the retention. */
int audit_expire(struct audit *audit, struct error *error);
