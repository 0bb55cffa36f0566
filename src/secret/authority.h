/* The installation's certificate authority, which guests trust and nothing else should.
 *
 * Its key never leaves the server. Each gateway gets an intermediate of its own, which can sign
 * servers' certificates and no further authority. All keys are P-256. Any thread may call. */
#pragma once

#include "base/clock.h"
#include "base/crypto.h"
#include "model/credential.h"

/* A gateway outlives its server, so the difference is how long a server may be down. */
#define INTERMEDIATE_RENEWAL DAY
#define INTERMEDIATE_LIFETIME (7 * DAY)

/* In the keys' folder. */
#define AUTHORITY_FILE "authority.pem"

struct authority;

/* Reads it, having made it durably if there was none. The caller holds the directory's lock. */
int authority_open(const char *data_directory, struct authority **ret_authority,
                   struct error *error);
void authority_free(struct authority *authority);
DEFINE_AUTO_POINTER(struct authority, authority_free)

/* What anyone may know of it. */
struct authority_identity {
    char *certificate;     /* PEM */
    struct digest digest;  /* of that */
    uint32_t subject_hash; /* by which OpenSSL finds it in a folder */
};

const struct authority_identity *authority_identity(const struct authority *authority);

struct intermediate {
    char *certificate;  /* PEM */
    struct secret key;  /* PEM */
    int64_t renew_at;   /* wall clock */
    int64_t expires_at; /* wall clock */
};

/* `holder`, the name of a sandbox or a pooled VM, becomes its common name. */
int authority_issue(const struct authority *authority, const char *holder,
                    struct intermediate *ret_intermediate, struct error *error);
void intermediate_clear(struct intermediate *intermediate);
DEFINE_AUTO_VALUE(struct intermediate, intermediate_clear)
