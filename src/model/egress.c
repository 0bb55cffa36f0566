#include "model/egress.h"

#include <assert.h>
#include <stdio.h>

#include "base/text.h"

#define CEILING "the organisation's egress ceiling"

/* The first that holds an address says what it is. Documentation ranges count as public. */
static const struct special_range {
    const char *range;
    const char *kind;
    bool can_be_opened;
} special_ranges[] = {
    {"0.0.0.0/8", "unspecified", false},
    {"127.0.0.0/8", "loopback", false},
    {"169.254.0.0/16", "link-local", false},
    {"224.0.0.0/4", "multicast", false},
    {"240.0.0.0/4", "reserved", false},
    {"192.0.0.0/24", "reserved", false},
    {EGRESS_STAND_IN_RANGE, "reserved", false},
    {"::/128", "unspecified", false},
    {"::1/128", "loopback", false},
    {"fe80::/10", "link-local", false},
    {"ff00::/8", "multicast", false},

    /* Clouds' services to their hosts that are not link-local. */
    {"100.100.100.200/32", "metadata", false},
    {"168.63.129.16/32", "metadata", false},
    {"fd00:ec2::/32", "metadata", false},
    {"fd20:ce::254/128", "metadata", false},

    {"10.0.0.0/8", "private", true},
    {"172.16.0.0/12", "private", true},
    {"192.168.0.0/16", "private", true},
    {"100.64.0.0/10", "carrier-NAT", true},
    {"fc00::/7", "private", true},
    {"fec0::/10", "private", true},
    {"64:ff9b:1::/48", "private", true},
};

static struct egress_verdict verdict(bool allowed, const char *format, ...) PRINTF_LIKE(2);

static struct egress_verdict verdict(bool allowed, const char *format, ...) {
    struct egress_verdict result = {.allowed = allowed};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.reason, sizeof result.reason, format, arguments);
    va_end(arguments);
    return result;
}

static const struct egress_verdict no_objection = {.allowed = true};

static struct egress_verdict by_rule(bool allowed, const char *who,
                                     const struct destination *rule) {
    return verdict(allowed, "%s %s %s", who, allowed ? "allows" : "denies",
                   destination_format(rule).text);
}

static const struct special_range *find_special(const struct address *address) {
    for (size_t i = 0; i < ARRAY_SIZE(special_ranges); i++) {
        struct address_range range;
        if (!address_range_parse(special_ranges[i].range, &range) ||
            address_range_contains(&range, address))
            return &special_ranges[i];
    }
    return NULL;
}

static struct egress_verdict check_platform(const struct egress_settings *settings,
                                            const struct address *address, uint16_t port) {
    struct address_text shown = address_format(address);
    const struct special_range *special = find_special(address);
    if (special && !special->can_be_opened)
        return verdict(false, "the platform denies the %s address %s", special->kind, shown.text);
    if (destination_list_find_address(&settings->own, address, port))
        return verdict(false, "the platform denies the host's own address %s", shown.text);

    const struct destination *rule =
        destination_list_find_address(&settings->denied, address, port);
    if (rule)
        return by_rule(false, "the operator", rule);
    if (special && !destination_list_find_address(&settings->opened, address, port))
        return verdict(false, "the operator has not opened the %s address %s", special->kind,
                       shown.text);
    return no_objection;
}

static const struct destination *find_deny(const struct destination_list *list,
                                           const struct host_name *name,
                                           const struct address *const forms[2], uint16_t port) {
    return destination_list_find_name(list, name, port) ?: destination_list_find_address(list, forms[0], port) ?: destination_list_find_address(list, forms[1], port);
}

/* Either pointer may be NULL. Port 0 meets only the rules that have no port. */
static struct egress_verdict check_denies(const struct egress_rules *rules,
                                          const struct host_name *name,
                                          const struct address *address, uint16_t port) {
    struct address inner;
    const struct address *forms[] = {address,
                                     address && address_unwrap(address, &inner) ? &inner : NULL};
    for (size_t i = 0; i < ARRAY_SIZE(forms) && forms[i]; i++) {
        struct egress_verdict platform = check_platform(&rules->settings, forms[i], port);
        if (!platform.allowed)
            return platform;
    }

    const struct destination *rule =
        destination_list_find_name(&rules->settings.denied, name, port);
    if (rule)
        return by_rule(false, "the operator", rule);

    rule = find_deny(&rules->grant.ceiling.deny, name, forms, port);
    if (rule)
        return by_rule(false, CEILING, rule);

    rule = find_deny(&rules->policy.deny, name, forms, port);
    return rule ? by_rule(false, "the policy", rule) : no_objection;
}

/* What an allow rule must cover. */
struct wish {
    const struct host_name *name;
    const struct address *address; /* with a name, the one that it led to, if known */
    uint16_t port;                 /* 0 if any will do */
    bool needs_port;               /* a rule without one will not do */
};

static const struct destination *find_allow(const struct destination_list *list,
                                            const struct wish *wish) {
    for (size_t i = 0; i < list->count; i++) {
        const struct destination *rule = &list->items[i];
        bool port_fits = rule->port ? !wish->port || rule->port == wish->port : !wish->needs_port;
        if (port_fits && (wish->name ? destination_covers_name(rule, wish->name)
                                     : destination_covers_address(rule, wish->address)))
            return rule;
    }
    return NULL;
}

static bool is_public(const struct address *address) {
    struct address inner;
    return !find_special(address) && !(address_unwrap(address, &inner) && find_special(&inner));
}

static struct egress_verdict check_ceiling(const struct egress_ceiling *ceiling,
                                           const struct wish *wish) {
    if (!ceiling->exists)
        return no_objection;

    /* A name does not vouch for a private address: a tenant may be the one who says where it leads.
     */
    if (wish->address && !is_public(wish->address) &&
        !destination_list_find_address(&ceiling->allow, wish->address, wish->port))
        return verdict(false, CEILING " leaves out the private address %s",
                       address_format(wish->address).text);

    if (ceiling->allows_public || find_allow(&ceiling->allow, wish))
        return no_objection;
    return verdict(false, CEILING " leaves out %s%s",
                   wish->name ? wish->name->text : address_format(wish->address).text,
                   wish->port ? " at that port, or for that kind of traffic" : "");
}

static struct egress_verdict check_allows(const struct egress_rules *rules,
                                          const struct wish *wish) {
    assert(wish->name || wish->address);
    struct egress_verdict ceiling = check_ceiling(&rules->grant.ceiling, wish);
    if (!ceiling.allowed)
        return ceiling;

    const struct destination *rule = find_allow(&rules->policy.allow, wish);
    if (rule)
        return by_rule(true, "the policy", rule);
    rule = find_allow(&rules->grant.allow, wish);
    if (rule)
        return by_rule(true, "an egress profile", rule);
    if (rules->policy.allows_by_default) {
        if (rules->policy.public_only && wish->address && !is_public(wish->address))
            return verdict(false, "no rule allows %s, and the default is only for public addresses",
                           address_format(wish->address).text);
        return verdict(true, "the policy allows by default");
    }

    struct destination wanted = {.kind = wish->name ? DESTINATION_DOMAIN : DESTINATION_IP,
                                 .port = wish->port};
    if (wish->name)
        wanted.name = *wish->name;
    else
        wanted.range.first = *wish->address;
    return verdict(false, "no rule allows %s%s", destination_format(&wanted).text,
                   wish->needs_port ? "; TCP that is not HTTP needs a rule with that port" : "");
}

struct egress_verdict egress_decide_query(const struct egress_rules *rules,
                                          const struct host_name *name) {
    struct egress_verdict denies = check_denies(rules, name, NULL, 0);
    return denies.allowed ? check_allows(rules, &(struct wish){.name = name}) : denies;
}

struct egress_verdict egress_decide_name(const struct egress_rules *rules,
                                         const struct host_name *name,
                                         const struct address *resolved, uint16_t port,
                                         enum egress_traffic traffic) {
    if (port == 0)
        return verdict(false, "there is no port 0");

    struct wish wish = {name, resolved, port, .needs_port = traffic == TRAFFIC_OTHER};
    struct egress_verdict denies = check_denies(rules, name, resolved, port);
    return denies.allowed ? check_allows(rules, &wish) : denies;
}

struct egress_verdict egress_decide_address(const struct egress_rules *rules,
                                            const struct address *address,
                                            const struct host_name *claimed, uint16_t port) {
    if (port == 0)
        return verdict(false, "there is no port 0");

    struct wish wish = {.address = address, .port = port};
    struct egress_verdict denies = check_denies(rules, claimed, address, port);
    return denies.allowed ? check_allows(rules, &wish) : denies;
}

bool egress_intercepts(const struct egress_rules *rules) {
    const struct network_policy *policy = &rules->policy;
    if (policy->interception != INTERCEPTION_UNSAID)
        return policy->interception == INTERCEPTION_ON;
    return policy->credential_rules.count > 0 || destination_list_has_names(&policy->allow) ||
           destination_list_has_names(&policy->deny) ||
           destination_list_has_names(&rules->grant.allow);
}

static bool is_listed(const struct destination_list *list, const struct host_name *name,
                      const struct address *address, uint16_t port) {
    return destination_list_find_name(list, name, port) ||
           destination_list_find_address(list, address, port);
}

bool egress_inspects(const struct egress_rules *rules, const struct host_name *name,
                     const struct address *address, uint16_t port) {
    if (!egress_intercepts(rules) || is_listed(&rules->settings.exemptions, name, address, port))
        return false;

    const struct credential_rules *bound = &rules->policy.credential_rules;
    for (size_t i = 0; name && i < bound->count; i++)
        if (credential_rule_covers(&bound->items[i], name, port))
            return true;

    return !is_listed(&rules->policy.exemptions, name, address, port) &&
           !is_listed(&rules->grant.exemptions, name, address, port);
}

bool egress_is_proxied(const struct egress_rules *rules, const struct host_name *name,
                       const struct address *address, uint16_t port) {
    return *rules->settings.proxy.host &&
           !is_listed(&rules->settings.unproxied, name, address, port);
}
