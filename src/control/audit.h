/* Keeping sandboxes' audit trails, which model/audit_chain.h explains. Any thread may call. */
#pragma once

#include "base/clock.h"
#include "model/audit_chain.h"
#include "secret/key.h"

#define AUDIT_CHAIN_BYTES_MAX (4 * MIB)

/* The trails of deleted sandboxes: how long each is kept, and how much of them in all. */
#define AUDIT_RETENTION (7 * DAY)
#define AUDIT_RETAINED_BYTES_MAX (1024 * MIB)

/* What a guest causes is written this often, and at most so many records of a kind each time. */
#define AUDIT_BATCH_INTERVAL SECOND
#define AUDIT_BATCH_MAX 64

struct audit;
struct store;

/* The store must outlive it. Freeing it writes what has been noted. */
int audit_new(struct store *store, const struct key *installation_key, struct audit **ret_audit,
              struct error *error);
void audit_free(struct audit *audit);
DEFINE_AUTO_POINTER(struct audit, audit_free)

/* ---- Inside the transaction that does the thing ---- */

/* With the sandbox's own record. */
int audit_begin(struct audit *audit, const struct sandbox_id *id, struct error *error);

/* Takes over `detail`, an object without fractions. */
int audit_append(struct audit *audit, const struct sandbox_id *id, enum audit_kind kind,
                 json_t *detail, struct error *error);

/* ---- For what a guest can cause at any rate. These never wait for the store. ---- */

/* Takes over `detail`. Equal ones in a batch become one record with a "count", and those for which
 * the batch has no room become one with "unrecorded". */
void audit_note(struct audit *audit, const struct sandbox_id *id, enum audit_kind kind,
                json_t *detail, int64_t count);

/* For events of which only the number is known. */
void audit_note_lost(struct audit *audit, const struct sandbox_id *id, enum audit_kind kind,
                     int64_t count);

/* ---- Outside any transaction ---- */

/* Oldest first, from just after the position `after`. Includes all that has been noted. */
int audit_list(struct audit *audit, const struct sandbox_id *id, int64_t after, size_t limit,
               struct audit_page *ret_page, struct error *error);
