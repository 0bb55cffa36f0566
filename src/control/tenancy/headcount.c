#include "control/tenancy/headcount.h"

#include "base/clock.h"
#include "base/thread.h"

#define SHARES 32
#define SHARE_LIFETIME MINUTE

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct share {
    unsigned left;
    struct deadline ends;
} share;

static bool take_from_share(unsigned more) {
    LOCK_SCOPE(&lock);
    if (more > share.left || deadline_passed(share.ends))
        return false;
    share.left -= more;
    return true;
}

int headcount_admit(struct store *store, unsigned limit, unsigned more, struct error *error) {
    if (take_from_share(more))
        return 1;

    uint64_t count = (uint64_t)TRY(store_count_sandboxes(store, error)) + more;
    LOCK_SCOPE(&lock);
    share = (struct share){count < limit ? (unsigned)(limit - count) / SHARES : 0,
                           deadline_in(SHARE_LIFETIME)};
    return count <= limit;
}
