/* The decision: may this sandbox reach that?
 *
 * Theory of operation
 *
 * The first of these that applies decides: the platform's denies, the policy's denies, the
 * organisation's ceiling, the allows of the policy and the profiles, the policy's default.
 *
 * A connection is made either to a name or to an address. One to a name is judged twice: by the
 * name before any lookup, and again with each address that the gateway itself found, just before
 * dialling it. Only name rules and the default can allow it. One to an address that the guest chose
 * can be allowed only by address rules and the default. So a name never opens an address, and an
 * address rule never causes a lookup. Denies of both kinds apply to both, and a denied IPv4 address
 * is also denied in every IPv6 form that wraps it. */
#pragma once

#include "model/egress_profile.h"
#include "model/egress_settings.h"
#include "model/network_policy.h"

/* Addresses that a gateway may give its guest to stand for names. They are never dialled. */
#define EGRESS_STAND_IN_RANGE "198.18.0.0/15"

/* All that the decision depends on. Zeroed, it allows nothing. */
struct egress_rules {
    struct network_policy policy;
    struct egress_grant grant;
    struct egress_settings settings;
};

enum egress_traffic {
    TRAFFIC_WEB,   /* HTTP or TLS, in which the gateway holds the guest to the name */
    TRAFFIC_OTHER, /* a name rule allows it only if the rule has a port */
};

#define EGRESS_REASON_SIZE 384

struct egress_verdict {
    bool allowed;
    char reason[EGRESS_REASON_SIZE]; /* such as "the policy denies *.b.test"; printable ASCII */
};

/* Whether the guest's DNS query gets an answer: the name is allowed at some port. */
struct egress_verdict egress_decide_query(const struct egress_rules *rules,
                                          const struct host_name *name);

/* A connection to a name: before the lookup with `resolved` NULL, and then for each address. */
struct egress_verdict egress_decide_name(const struct egress_rules *rules,
                                         const struct host_name *name,
                                         const struct address *resolved, uint16_t port,
                                         enum egress_traffic traffic);

/* A connection to an address. `claimed` is a name that the guest gave in it, or NULL; it can only
 * count against the guest. */
struct egress_verdict egress_decide_address(const struct egress_rules *rules,
                                            const struct address *address,
                                            const struct host_name *claimed, uint16_t port);

/* Whether the gateway ends any TLS, and so needs a certificate authority. */
bool egress_intercepts(const struct egress_rules *rules);

/* The same for a policy's text, which may be NULL: 1 or 0. */
int egress_policy_intercepts(const char *policy, const struct egress_grant *grant,
                             struct error *error);

/* Whether it ends this connection's TLS, rather than pass it through. Either pointer may be NULL. A
 * host that a credential rule binds is inspected unless the operator's settings exempt it. */
bool egress_inspects(const struct egress_rules *rules, const struct host_name *name,
                     const struct address *address, uint16_t port);

/* Whether a connection goes through the operator's proxy. Either pointer may be NULL. */
bool egress_is_proxied(const struct egress_rules *rules, const struct host_name *name,
                       const struct address *address, uint16_t port);

/* The form in which rules travel to a gateway. `policy` is from network_policy_normalize(), or
 * NULL. The text is allocated, and holds the proxy's password. */
char *egress_rules_to_text(const char *policy, const struct egress_grant *grant,
                           const struct egress_settings *settings);

/* `ret_rules` needs clearing whether or not this succeeds. */
int egress_rules_from_text(const char *text, struct egress_rules *ret_rules, struct error *error);

void egress_rules_clear(struct egress_rules *rules);
DEFINE_AUTO_VALUE(struct egress_rules, egress_rules_clear)
