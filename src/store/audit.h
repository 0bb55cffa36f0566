/* Audit trails as they are stored. The rules of store.h apply. Nothing that is read here has been
 * checked: rows may have been edited, and are given as they are for a verifier to judge. */
#pragma once

#include "model/audit_chain.h"
#include "store/store.h"

/* Owns its text. */
struct sealed_head {
    char *text;
    struct digest seal;
};

void sealed_head_clear(struct sealed_head *head);
DEFINE_AUTO_VALUE(struct sealed_head, sealed_head_clear)

/* Returns 0 if there is none. */
int store_get_audit_head(struct store *store, const struct sandbox_id *id,
                         struct sealed_head *ret_head, struct error *error);

/* `bytes` is the size of the whole trail. */
int store_put_audit_head(struct store *store, const struct sandbox_id *id,
                         const struct sealed_head *head, int64_t bytes, struct error *error);

/* The position is the store's to choose. */
int store_add_audit_entry(struct store *store, const struct audit_entry *entry,
                          struct error *error);

/* Removes the oldest entry of a chain, and gives it. Returns 0 if there is none. */
int store_take_audit_entry(struct store *store, const struct sandbox_id *id, enum audit_kind kind,
                           struct audit_entry *ret_entry, struct error *error);

/* Fills in all of the page but its head, and ends it early rather than let it grow large. */
int store_list_audit_entries(struct store *store, const struct sandbox_id *id, int64_t after,
                             size_t limit, struct audit_page *page, struct error *error);

/* Of the trails whose sandboxes are gone, drops those that ended before `ended_before`, and the
 * oldest of the rest until each organisation's fit in `bytes_max`. */
int store_expire_audits(struct store *store, int64_t ended_before, int64_t bytes_max,
                        struct error *error);
