/* What operators let one organisation do, and how much of that it uses. */
#pragma once

#include "model/egress_profile.h"

enum quota {
    QUOTA_SANDBOXES,
    QUOTA_MEMORY_MIB, /* of the sandboxes that have a VM, or are getting one */
    QUOTA_STORED_BYTES,
    QUOTA_COUNT,
};

#define QUOTA_UNLIMITED ((int64_t)-1)

/* "sandboxes", "memory_mib" or "stored_bytes". */
const char *quota_name(enum quota quota);

/* Owns its members. */
struct organisation_limits {
    int64_t quotas[QUOTA_COUNT];
    char *ceiling;    /* JSON, or NULL for none */
    char *profiles;   /* those that are permitted, joined by spaces; NULL for all */
    char *arn_prefix; /* of the secrets in AWS that it may refer to; NULL for none */
};

#define NO_ORGANISATION_LIMITS \
    ((struct organisation_limits){.quotas = {QUOTA_UNLIMITED, QUOTA_UNLIMITED, QUOTA_UNLIMITED}})

/* What is absent or null is not limited. Each profile must be among `offered`. `ret_limits` needs
 * clearing either way. */
int organisation_limits_from_json(json_t *object, const struct egress_profiles *offered,
                                  struct organisation_limits *ret_limits, struct error *error);
json_t *organisation_limits_to_json(const struct organisation_limits *limits);

bool organisation_limits_have_quotas(const struct organisation_limits *limits);

/* Leaves, of a choice of profiles, those that are permitted. The result is allocated. */
char *organisation_limits_narrow(const struct organisation_limits *limits, const char *choice);

/* ERROR_FORBIDDEN if a header such as "+sensor -audit", or NULL, adds one that is not permitted. */
int organisation_limits_check_profiles(const struct organisation_limits *limits, const char *header,
                                       struct error *error);

void organisation_limits_clear(struct organisation_limits *limits);
DEFINE_AUTO_VALUE(struct organisation_limits, organisation_limits_clear)

/* What stored bytes are made of. store/tenancy/usage.c has a query for each. */
enum stored_part {
    STORED_SNAPSHOTS,
    STORED_SANDBOXES, /* those that have no VM */
    STORED_VOLUMES,   /* at their full size, since they fill without asking */
    STORED_TEMPLATES,
    STORED_PART_COUNT,
};

const char *stored_part_name(enum stored_part part);

struct organisation_usage {
    int64_t used[QUOTA_COUNT];
    int64_t stored[STORED_PART_COUNT];
    uint64_t in_bucket; /* what those take in S3; no quota counts it */
};
