/* A few prepared jails (vmm/vm.h), for the sandboxes that get no pooled VM: a wake, a fork's child,
 * a rollback, a start, or a create that misses its pool. Each is handed out once.
 *
 * Making one takes locks in the kernel that launches wait for, so a low priority would hold those
 * up. Instead, one thread refills the stock a moment after it was drawn on, and only while launches
 * take up less than half of the CPUs. */
#pragma once

#include "node/internal.h"

/* Ends what an earlier server left in the stock's folder. */
int jail_stock_open(struct node *node, struct jail_stock **ret_stock, struct error *error);

/* Call once the node has chosen its VMM. */
int jail_stock_start(struct jail_stock *stock, struct error *error);
void jail_stock_free(struct jail_stock *stock);

/* These two go around each launch. The first returns NULL if none is wanted, or there is none. The
 * second frees what the first returned. */
struct prepared_jail *jail_stock_begin_launch(struct jail_stock *stock, bool wanted);
void jail_stock_end_launch(struct jail_stock *stock, struct prepared_jail *jail);
