/* What the operator says about egress, from the flags and variables of `berth serve`. */
#pragma once

#include "base/text_list.h"
#include "model/egress.h"

/* As they were given; a pointer may be NULL. An item of a list holds destinations, with commas
 * between.
 */
struct egress_flags {
    struct text_list opened;
    struct text_list denied;
    struct text_list unproxied;
    const char *proxy;
    bool proxy_resolves;
    unsigned connections;
    const char *profiles;
    const char *exemptions;
    json_t *seed_policy;
};

struct operator_egress {
    struct egress_settings settings;
    struct egress_profiles profiles;
    char *seed_policy; /* NULL if there is none */
};

/* An error names the flag or the variable, and the place in it. The result starts zeroed, and needs
 * clearing either way. */
int operator_egress_read(const struct egress_flags *flags, struct operator_egress *ret_egress,
                         struct error *error);
void operator_egress_clear(struct operator_egress *egress);
DEFINE_AUTO_VALUE(struct operator_egress, operator_egress_clear)

/* Appends the destinations that `flag` was given. */
int destinations_from_flag(const char *flag, const struct text_list *items,
                           struct destination_list *list, struct error *error);
