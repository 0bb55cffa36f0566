/* Removing the records of an organisation that is being deleted. All are called outside any
 * transaction, take no notice of the scope, and may be repeated. */
#pragma once

#include "store/store.h"

/* Some of its sandboxes that have no delete in line. */
int store_list_undeleted_sandboxes(struct store *store, const struct organisation_id *organisation,
                                   struct text_list *ids, struct error *error);

/* Returns whether it has a sandbox, or an operation that could yet make one. */
int store_has_sandboxes(struct store *store, const struct organisation_id *organisation,
                        struct error *error);

/* Marks its snapshots and volumes as dead, for the sweeps that remove files before records. */
int store_abandon_files(struct store *store, const struct organisation_id *organisation,
                        struct error *error);

/* Returns whether a snapshot or a volume has yet to be swept. */
int store_has_files(struct store *store, const struct organisation_id *organisation,
                    struct error *error);

/* Removes some of its credentials, audit trails, operations and receipts. Returns 1 if there may be
 * more. */
int store_erase_records(struct store *store, const struct organisation_id *organisation,
                        struct error *error);

/* SQLite overwrites what is deleted, but its log keeps older copies of pages. This drops those, and
 * fails if a reader is in the way. It does nothing on PostgreSQL. */
int store_scrub(struct store *store, struct error *error);
