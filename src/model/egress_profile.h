/* Egress profiles: named sets of allows that the operator offers, and that a create chooses from.
 * A choice is kept as its names, sorted and joined by spaces. */
#pragma once

#include "model/egress_ceiling.h"

#define EGRESS_PROFILES_MAX 64
#define EGRESS_PROFILE_NAME_MAX 63
#define EGRESS_PROFILES_HEADER "X-Space-Egress-Profiles"

/* What operators add to a policy by profiles, and take from it by a ceiling. */
struct egress_grant {
    struct destination_list allow;
    struct destination_list exemptions;
    struct egress_ceiling ceiling;
};

void egress_grant_clear(struct egress_grant *grant);
DEFINE_AUTO_VALUE(struct egress_grant, egress_grant_clear)

struct egress_profile {
    char name[EGRESS_PROFILE_NAME_MAX + 1];
    bool is_default;
    struct egress_grant grant;
};

/* Sorted by name. Zeroed, there are none. */
struct egress_profiles {
    struct egress_profile *items;
    size_t count;
};

/* Both read an operator's JSON, in which blank text means none: an object of profiles, and an array
 * of destinations. Errors name the place, starting with `source`. The result needs clearing either
 * way. */
int egress_profiles_parse(const char *text, const char *source,
                          struct egress_profiles *ret_profiles, struct error *error);
int egress_exemptions_parse(const char *text, const char *source, struct destination_list *list,
                            struct error *error);

/* NULL if there is none of that name. */
const struct egress_profile *egress_profiles_find(const struct egress_profiles *profiles,
                                                  const char *name);

/* The defaults, changed by a header such as "+sensor -audit", which may be NULL. The choice is
 * allocated, and may be "". */
int egress_profiles_choose(const struct egress_profiles *profiles, const char *header,
                           char **ret_choice, struct error *error);

/* Adds what a choice grants; NULL is the empty choice. If a name is no longer configured, the
 * others are still added, and the result is ERROR_UNAVAILABLE. */
int egress_profiles_grant(const struct egress_profiles *profiles, const char *choice,
                          struct egress_grant *grant, struct error *error);

void egress_profiles_clear(struct egress_profiles *profiles);
DEFINE_AUTO_VALUE(struct egress_profiles, egress_profiles_clear)
