/* Keeping a gateway behind each sandbox's VM. The node adds the operator's settings and a
 * certificate authority to what its hooks say of the sandbox, and hands the gateway's audit records
 * to them.
 *
 * A gateway serves nothing until it has been configured, and one that cannot be configured is
 * killed. So a failure here leaves a sandbox with no network rather than with an old policy, unless
 * this process is too short of descriptors to kill. */
#pragma once

#include "gateway/protocol.h"
#include "model/credential.h"
#include "model/egress.h"

struct node;

/* What one sandbox may reach. It owns its members. */
struct egress_order {
    char *policy; /* NULL if it has none */
    struct egress_grant grant;
    size_t secret_count;
    struct egress_secret {
        struct credential_id id;
        struct secret value;
    } secrets[POLICY_CREDENTIALS_MAX];
};

void egress_order_clear(struct egress_order *order);
DEFINE_AUTO_VALUE(struct egress_order, egress_order_clear)

/* Both are called from any thread, but one at a time for a given sandbox. */
struct egress_hooks {
    int (*describe)(void *context, const struct sandbox_id *id, struct egress_order *ret_order,
                    struct error *error);

    /* Sets how long to wait before fetching more of them unasked. After a failure they are offered
     * again; ERROR_NOT_FOUND says that the sandbox does not exist, or not yet. */
    int (*record)(void *context, const struct sandbox_id *id, const struct audit_record *records,
                  size_t count, struct deadline *ret_rest, struct error *error);
    void *context;
};

/* Before any sandbox gets a VM. They are not called after node_stop_watching(). */
void node_set_egress_hooks(struct node *node, const struct egress_hooks *hooks);

/* ERROR_PRECONDITION, with the remedy, if this host cannot give sandboxes a network. */
int node_check_network(const struct node *node, struct error *error);

/* Appends the addresses that this host has now. */
int node_list_own_addresses(struct destination_list *list, struct error *error);

/* ---- These do nothing for a sandbox that has no VM, or whose VM has no card ---- */

/* Returns once its gateway enforces what the hook says now, on open connections too. A gateway that
 * is dead or does not answer is replaced. This counts as changing the sandbox. */
int node_apply_egress(struct node *node, const struct sandbox_id *id, struct error *error);

/* The same for any thread at any time: it leaves replacing the gateway to node_examine(). */
int node_refresh_egress(struct node *node, const struct sandbox_id *id, struct error *error);

/* Hands over the audit records that its gateway holds now. */
int node_flush_egress(struct node *node, const struct sandbox_id *id, struct error *error);

/* False, with zeros, if no gateway answers. */
bool node_count_egress(struct node *node, const struct sandbox_id *id,
                       struct gateway_counters *ret_counters);
