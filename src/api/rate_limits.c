#include "api/rate_limits.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define CHAINS 256

/* What a request costs, so that a millisecond refills `per_second`. */
#define COST SECOND

/* One that has filled up again is the same as none, and is dropped when it is next passed. */
struct bucket {
    struct bucket *next;
    struct organisation_id organisation;
    int64_t per_second;
    int64_t spent;
    int64_t at;
};

static bool disabled;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the chains */
static struct bucket *chains[CHAINS];

void api_limits_disable(void) {
    disabled = true;
}

static void refill(struct bucket *bucket, int64_t now) {
    int64_t elapsed = MAX(now - bucket->at, 0);
    bucket->spent -= MIN(bucket->spent, MIN(elapsed, bucket->spent) * bucket->per_second);
    bucket->at += elapsed;
}

static struct bucket *find(const struct organisation_id *organisation, int64_t now) {
    size_t hash = 0;
    for (const char *c = organisation->text; *c; c++)
        hash = hash * 31 + (unsigned char)*c;

    struct bucket **link = &chains[hash % CHAINS];
    for (struct bucket *bucket; (bucket = *link);) {
        refill(bucket, now);
        if (text_equal(bucket->organisation.text, organisation->text))
            return bucket;
        if (bucket->spent > 0) {
            link = &bucket->next;
        } else {
            *link = bucket->next;
            free(bucket);
        }
    }

    *link = NEW(struct bucket);
    **link = (struct bucket){.organisation = *organisation, .at = now};
    return *link;
}

int api_limits_count(const struct organisation_id *organisation, struct rate_limit limit,
                     int64_t now, struct error *error) {
    if (disabled || limit.per_second == 0)
        return 0;

    LOCK_SCOPE(&lock);
    struct bucket *bucket = find(organisation, now);
    bucket->per_second = limit.per_second;
    bucket->spent = MIN(bucket->spent, limit.burst * COST); /* the burst may have been lowered */
    if (bucket->spent + COST > limit.burst * COST)
        return error_set_detail(error, ERROR_BUSY, "reason", RATE_LIMIT_REASON,
                                "the organisation is over its rate limit of %" PRId64
                                " a second, with bursts of %" PRId64,
                                limit.per_second, limit.burst);
    bucket->spent += COST;
    return 0;
}
