/* Which member of a cluster serves a request that has come to a replica.
 *
 * A replica serves what needs only the store, so lifecycle changes are accepted even while a worker
 * is away. All else that names a sandbox is its worker's, and templates are the steward's. */
#pragma once

#include "api/call.h"
#include "api/e2b/e2b.h"
#include "api/space/errors.h"

enum addressee_kind {
    TO_THIS_REPLICA,
    TO_SANDBOX,
    TO_SESSION,
    TO_SIGNER, /* of an E2B URL, which names no sandbox */
    TO_VOLUME,
    TO_STEWARD,
    TO_ANY_WORKER, /* which will refuse it, just as a single host would */
};

struct addressee {
    enum addressee_kind kind;
    bool is_e2b;
    bool has_api_token; /* it needs one, which the replica checks and counts */
    struct sandbox_id sandbox;
    struct session_id session;
    struct volume_id volume;
};

/* It reads only the request's head, and nothing from the store. */
struct addressee addressee_of(const struct http_request *request, enum plane plane,
                              const struct e2b *e2b);
