/* Organisations' limits, and what they use. The rules of store.h apply, but these take no notice of
 * the scope. */
#pragma once

#include "model/organisation_limits.h"
#include "store/store.h"

/* Returns 0 if the organisation is being deleted or is gone, and so may be given nothing new.
 * `ret_limits` needs clearing. */
int store_get_limits(struct store *store, const struct organisation_id *organisation,
                     struct organisation_limits *ret_limits, struct error *error);
int store_put_limits(struct store *store, const struct organisation_id *organisation,
                     const struct organisation_limits *limits, struct error *error);

/* Fills in one member of `used`, and with QUOTA_STORED_BYTES all of `stored`. Operations that are
 * unfinished count as if they had succeeded. */
int store_measure_usage(struct store *store, const struct organisation_id *organisation,
                        enum quota quota, struct organisation_usage *usage, struct error *error);

/* What the sandbox's files take, which counts for as long as it has no VM. */
int store_set_resting_bytes(struct store *store, const struct sandbox_id *id, uint64_t bytes,
                            struct error *error);

/* Those that have a VM, or may be getting one. */
int store_list_sandboxes_with_vms(struct store *store, const struct organisation_id *organisation,
                                  struct text_list *ids, struct error *error);

struct drain_order {
    int64_t since;     /* when the drain began */
    bool tenants_only; /* spares the managing organisation */
};

/* The same for a drain, up to 1000, less those of which a suspension has failed since it began.
 * With `only_idle`, those that are running or paused, and have no unfinished operation. */
int store_list_undrained(struct store *store, struct drain_order order, bool only_idle,
                         struct text_list *ids, struct error *error);

/* For up to 1000 of those that it leaves out, the id of such an operation. */
int store_list_failed_suspensions(struct store *store, struct drain_order order,
                                  struct text_list *ids, struct error *error);
